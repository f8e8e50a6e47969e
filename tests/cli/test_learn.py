import pytest

from shapes import without_torch


@pytest.mark.parametrize(
    "command", [["learn"], ["serve", "--classes", "a,b", "--target-error", "5%", "--learn"]]
)
def test_learning_without_the_extra_says_how_to_install_it(command, tmp_path):
    done = without_torch(*command, "--data-dir", tmp_path)
    assert done.returncode == 1
    assert "Learning needs the `train` extra" in done.stderr
    assert "Traceback" not in done.stderr
