import subprocess
import sys

import pytest

import hpnet
import toy
from dataset_files import save
from hpnet.errors import PolicyError
from shapes import figures, write_classes

IMAGES = 90


@pytest.fixture
def bundle(tmp_path):
    return toy.write_bundle(tmp_path / "toy")


@pytest.fixture
def data(tmp_path):
    for i in range(IMAGES):
        save(tmp_path / "data" / toy.CLASSES[i % 3] / f"{i}.png", toy.image(i / 200, i % 3))
    return tmp_path / "data"


def test_evaluating_gives_the_commands_figures(bundle, data, tmp_path):
    result = hpnet.evaluate(str(bundle), str(data), reject_rate="20%")
    assert result.figures.model_dump() == figures("evaluate", bundle, data, "--reject-rate", 0.2)
    assert repr(result).startswith(f"On {IMAGES} images")
    result.write_report(str(tmp_path / "report.html"))
    assert (tmp_path / "report.html").read_text().lower().startswith("<!doctype html>")


def test_a_calibrated_bundle_can_be_compared_with_its_source(bundle, data, tmp_path):
    calibration = hpnet.calibrate(bundle, data, tmp_path / "new", target_error=0.2)
    assert calibration.policy.certified
    assert hpnet.compare(bundle, calibration.bundle, data).images == IMAGES


def test_a_misspelt_goal_is_an_error(bundle, data):
    with pytest.raises(PolicyError, match="target_eror"):
        hpnet.evaluate(bundle, data, target_eror="2%")


def test_a_missed_target_is_raised_with_the_figures(tmp_path):
    data = write_classes(tmp_path / "data", {"a": 100, "b": 100})
    networks = {"classifier": "lenet5", "hpnet": "lenet5", "epochs": 3, "int8": False}
    with pytest.raises(hpnet.Uncertifiable) as missed:
        hpnet.train(str(data), out=str(tmp_path / "b"), target_error="0.1%", **networks)
    result = missed.value.result
    assert not result.figures.certified
    assert hpnet.Predictor.load(result.bundle, reject_rate=0.1).classes == ("a", "b")


def test_only_training_loads_torch():
    code = (
        "import sys, hpnet; assert 'numpy' not in sys.modules; hpnet.train;"
        "assert not {'torch', 'pyarrow', 'transformers'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
