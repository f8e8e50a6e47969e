import os

import numpy as np
import pytest
import torch
from torch import nn

import toy
from hpnet.images.preprocess import Preprocess
from hpnet_training.export.conversion import export
from hpnet_training.networks import cache
from hpnet_training.networks.backbones import Backbone
from hpnet_training.networks.features import Picture, embed
from hpnet_training.networks.trunks import Trunk
from hpnet_training.run import Run

SHAPE = Preprocess(height=8, width=8)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HPNET_CACHE_DIR", str(tmp_path))
    return tmp_path


@pytest.fixture(scope="module")
def backbones():
    torch.manual_seed(0)
    trunks = [Trunk("net", nn.Sequential(nn.Flatten(), nn.Linear(192, 4)), SHAPE) for _ in range(2)]
    graphs = [
        export(each, {"image": np.zeros((1, 8, 8, 3), "u1")}, ["features"]) for each in trunks
    ]
    return [Backbone("net", SHAPE, {"float32": graph}, {"float32": 5}) for graph in graphs]


def features(backbone, numbers, folder):
    """The features of these pictures, and which of them had to be read."""
    read = []
    pictures = [Picture(str(n), lambda n=n: read.append(n) or toy.image(n / 10)) for n in numbers]
    [found] = embed([backbone], pictures, Run(folder, torch.device("cpu"), 0), "Reading")
    return found["float32"], sorted(read)


def test_only_new_pictures_are_read_again(backbones, folder):
    before, _ = features(backbones[0], [1, 2, 3], folder)
    after, read = features(backbones[0], [4, 3, 2, 1], folder)
    assert read == [4]
    assert np.array_equal(after[:0:-1], before)


def test_another_graph_of_the_same_name_has_its_own_features(backbones, folder):
    first, second = (features(each, [1], folder)[0] for each in backbones)
    assert not np.allclose(first, second)


def test_pruning_keeps_what_was_used_last_and_what_is_not_ours(backbones, folder, monkeypatch):
    features(backbones[0], [1], folder)
    [old] = folder.iterdir()
    os.utime(old, (0, 0))
    features(backbones[1], [1], folder)
    (folder / "model.onnx").write_bytes(bytes(10**6))
    monkeypatch.setattr(cache, "MOST_BYTES", old.stat().st_size)
    cache.prune()
    assert (folder / "model.onnx").exists()
    assert [features(each, [1], folder)[1] for each in backbones] == [[1], []]


DAMAGE = {
    "overwritten": lambda data: b"not what was written" * 500,
    "cut short": lambda data: data[: len(data) // 2],
    "cut after its first field": lambda data: data[:2],
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_damaged_features_are_computed_again(backbones, folder, damage):
    before, _ = features(backbones[0], [1, 2], folder)
    [file] = folder.iterdir()
    file.write_bytes(DAMAGE[damage](file.read_bytes()))
    after, read = features(backbones[0], [1, 2], folder)
    assert read == [1, 2]
    assert np.array_equal(after, before)
    assert features(backbones[0], [1, 2], folder)[1] == []


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_graph_is_made_again(backbones, folder, damage):
    whole = backbones[0].graphs["float32"]
    cache.graph("key", lambda: whole)
    [file] = folder.iterdir()
    file.write_bytes(DAMAGE[damage](file.read_bytes()))
    assert cache.graph("key", lambda: whole) == whole
    assert cache.graph("key", lambda: pytest.fail("It was not kept.")) == whole


def test_a_run_survives_another_that_prunes_its_features(backbones, folder, monkeypatch):
    before, _ = features(backbones[0], [1], folder)
    monkeypatch.setattr(cache, "MOST_BYTES", 0)
    pictures = [Picture("1", pytest.fail), Picture("2", lambda: cache.prune() or toy.image(0.2))]
    [found] = embed(backbones[:1], pictures, Run(folder, torch.device("cpu"), 0), "Reading")
    assert np.array_equal(found["float32"][:1], before)
