import json

import pytest

import toy
from dataset_files import save
from hpnet.bundle.files import Bundle
from hpnet_training.networks.backbones import Backbone
from shapes import figures, hpnet, write_classes

IMAGES = 60


@pytest.fixture
def here(tmp_path, monkeypatch):
    (folder := tmp_path / "here").mkdir()
    monkeypatch.chdir(folder)
    return folder


def test_every_command_takes_a_bundles_address(bucket, tmp_path, here):
    old, new = bucket.upload(toy.write_bundle(tmp_path / "toy", size=200), "old"), f"{bucket}/new"
    data = tmp_path / "data"
    for i in range(IMAGES):
        save(data / toy.CLASSES[i % 3] / f"{i}.png", toy.image(i / 200, i % 3))
    assert f"Wrote the bundle {new}." in hpnet("calibrate", old, data, "--out", new).stdout
    assert figures("evaluate", old, data) == figures("evaluate", tmp_path / "toy", data)
    assert figures("compare", old, new, data)["images"] == IMAGES
    answer = json.loads(hpnet("classify", new, data / "cat/0.png").stdout)
    assert (answer["label"], answer["model"]) == ("cat", Bundle.open(new).id)
    assert not list(here.iterdir())


def test_training_for_an_address_keeps_its_checkpoints_here(bucket, tmp_path, here, monkeypatch):
    data = write_classes(tmp_path / "data", {"cat": 20, "dog": 20})
    tiny = ["--hpnet", "lenet5", "--classifier", "lenet5", "--epochs", 1]
    monkeypatch.setattr(Backbone, "from_trunk", lambda *_, **__: 1 / 0)  # killed before the export
    with pytest.raises(ZeroDivisionError):
        hpnet("train", data, "--out", f"{bucket}/models/pets", *tiny)
    assert [folder.name for folder in here.iterdir()] == [".pets.work"]
    assert bucket.objects() == set()
