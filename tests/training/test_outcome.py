import pytest

import toy
from hpnet.bundle.files import Bundle
from hpnet.policy.intent import Intent
from hpnet_training import datasets
from hpnet_training.train import Outcome
from shapes import write_classes


@pytest.fixture
def data(tmp_path):
    return datasets.load(write_classes(tmp_path / "data", {"a": 20, "b": 20}))


def bundle_of(folder, **intent):
    return Bundle.open(toy.write_bundle(folder / "bundle", size=100, policy=Intent(**intent)))


def test_figures_under_a_stand_in_policy_are_announced(data, tmp_path, capsys):
    bundle = bundle_of(tmp_path, target_error=0.001)
    _, refusal = Outcome(bundle, data, "cpu", data.validation).evaluate()
    assert refusal and "figures are for rejecting 10%" in capsys.readouterr().err


def test_training_images_are_not_called_validation_images(data, tmp_path, capsys):
    bundle = bundle_of(tmp_path, reject_rate=0.1)
    held = [data.validation, data.train + data.validation]
    sources = [Outcome(bundle, data, "cpu", each).evaluate()[0].source for each in held]
    assert sources == ["validation images", "cross-validated images"]
    assert "rejecting 10%" not in capsys.readouterr().err
