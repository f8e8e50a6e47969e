import json
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.paper import data, fitting, page, reproduce
from benchmarks.paper.recorded import PUBLISHED, Runs
from benchmarks.paper.summary import rejecting
from dataset_files import photo, save
from hpnet.errors import DatasetError
from shapes import write_classes


def test_the_page_is_what_the_recorded_runs_give():
    published = Path(__file__).parents[3] / "docs/reproduction.md"
    runs = Runs(PUBLISHED.read_text().splitlines())
    assert page.render(runs) == published.read_text("utf-8")


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.integers(0, 1000), st.integers(0, 20))
def test_a_score_that_finds_every_mistake_is_perfect_once_they_are_rejected(seed, mistakes):
    score = np.random.default_rng(seed).permutation(100)
    found = rejecting(score < 100 - mistakes, score)
    assert found[0] == 100 - mistakes
    assert found.index(100) == mistakes


def test_a_killed_run_resumes_to_the_same_figures(tmp_path, monkeypatch):
    write_classes(tmp_path / "data/train", {"a": 150, "b": 150})
    write_classes(tmp_path / "data/test", {"a": 20, "b": 20}, first=500)

    def run(work, *only, epochs=3):
        flags = ["--mnist", tmp_path / "data", "--seeds", 0, "--epochs", epochs, "--only", *only]
        monkeypatch.setattr(sys, "argv", list(map(str, ["reproduce", tmp_path / work, *flags])))
        reproduce.main()
        lines = (tmp_path / work / "runs.jsonl").read_text().splitlines()
        return {each["name"]: each for each in map(json.loads, lines)}

    whole = run("whole", "mnist-lenet5", "*lenet5-tuned", "*-s")
    assert len(whole) == 3
    page = (tmp_path / "whole/reproduction.md").read_text("utf-8")
    assert "| Rejecting 20% by hardness raises accuracy | MNIST, LeNet5-LeNet5, tuned |" in page
    drawn = {file.name for file in (tmp_path / "whole/images").iterdir()}
    assert drawn == {"paper-mnist.png", "paper-training.png"}

    def killed(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(fitting, "make_realistic", killed)
        run("killed", "*lenet5-tuned")
    assert run("killed", "*lenet5-tuned").items() <= whole.items()
    with pytest.raises(SystemExit, match="other epochs"):
        run("killed", "*lenet5-tuned", epochs=4)


def test_mit67_follows_its_split_lists(tmp_path):
    for name in ["bakery/a.jpg", "bakery/b.jpg", "bar/c.jpg", "bar/unlisted.jpg"]:
        save(tmp_path / "Images" / name, photo(0))
    (tmp_path / "TrainImages.txt").write_bytes(b"\xef\xbb\xbfbar/c.jpg\r\nbakery/a.jpg \r\n\r\n")
    (tmp_path / "TestImages.txt").write_text("bakery/b.jpg")
    found = data.read("mit67", tmp_path)
    assert [sample.label for sample in found.train] == ["bar", "bakery"]
    assert [sample.read() for sample in found.test] == [
        (tmp_path / "Images/bakery/b.jpg").read_bytes()
    ]


def test_imagenet_keeps_the_order_of_the_pretrained_classes(tmp_path):
    for name in ["train/n02951358/a.JPEG", "train/n02112137/b.JPEG", "val/n02951358/c.JPEG"]:
        save(tmp_path / name, photo(0))
    found = data.read("imagenet", tmp_path)
    assert [found.classes.index(sample.label) for sample in found.test] == [472]
    save(tmp_path / "train/canoe/d.JPEG", photo(0))
    with pytest.raises(DatasetError, match="not canoe"):
        data.read("imagenet", tmp_path)
