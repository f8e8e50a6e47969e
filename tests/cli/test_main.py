import sys

import pytest

import toy
from hpnet_cli.main import main


def test_a_name_in_an_error_is_not_run_by_the_terminal(tmp_path, monkeypatch):
    bundle, clears_the_screen = toy.write_bundle(tmp_path / "toy"), "\x1b[2J"
    (tmp_path / "list.csv").write_text(f"path,label\na{clears_the_screen}.png,cat\n")
    monkeypatch.setattr(sys, "argv", ["hpnet", "evaluate", str(bundle), str(tmp_path / "list.csv")])
    with pytest.raises(SystemExit) as stop:
        main()
    assert r"a\x1b[2J.png" in stop.value.code
    assert clears_the_screen not in stop.value.code
