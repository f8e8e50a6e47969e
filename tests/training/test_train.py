import pytest

from hpnet_training.config import Config
from hpnet_training.networks.backbones import Backbone
from hpnet_training.train import train
from shapes import write_classes


class Killed(Exception):
    pass


def test_a_run_resumes_only_with_the_same_classes(tmp_path, monkeypatch, capsys):
    data = write_classes(tmp_path / "data/train", {"cat": 20, "dog": 20}).parent
    write_classes(data / "test", {"cat": 2, "Dog": 2}, first=100)

    def kill(*_):
        raise Killed

    def resumes():
        with pytest.raises(Killed):
            config = Config(hpnet="lenet5", classifiers=("lenet5",), epochs=1)
            train(data, tmp_path / "b", config, device="cpu")
        return "resuming" in capsys.readouterr().err

    monkeypatch.setattr(Backbone, "from_trunk", kill)
    assert [resumes(), resumes()] == [False, True]
    (data / "test/Dog").rename(data / "test/hound")  # as many classes, under other numbers
    assert not resumes()
    (data / "test/hound").rename(data / "test/dog")
    assert not resumes()
