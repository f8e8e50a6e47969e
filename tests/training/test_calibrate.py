import pytest

import toy
from dataset_files import fill
from hpnet.bundle.files import Bundle
from hpnet.errors import PolicyError
from hpnet.inference.model import Model
from hpnet.policy.intent import Intent
from hpnet.policy.placeholders import NO_CLASS, UNKNOWN
from hpnet.policy.records import UNLABELLED
from hpnet_training.calibrate import calibrate


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    path = tmp_path_factory.mktemp("toy") / "bundle"
    return Bundle.open(toy.write_bundle(path, size=100, precisions=("int8", "float32")))


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return fill(tmp_path_factory.mktemp("data"), range(12), toy.CLASSES)


def with_hpnets(source, path, **graphs):
    """The bundle with another HP-Net for some precisions, but the same known answers."""
    files = toy.contents(source) | {f"{name}.onnx": graph for name, graph in graphs.items()}
    stage = source.manifest.hpnet
    stage = stage.model_copy(update={"files": stage.files | {p: f"{p}.onnx" for p in graphs}})
    return Bundle.write(path, source.manifest.model_copy(update={"hpnet": stage}), files).path


@pytest.mark.parametrize(
    ("faulty", "kept"),
    [
        ([], ("int8", "float32")),
        (["int8"], ("float32",)),
        (["int8", "float32"], ("int8", "float32")),
    ],
)
def test_int8_that_alone_gives_other_answers_is_left_out(source, data, tmp_path, faulty, kept):
    off = toy.shifted(source.read("hpnet.onnx"), "hardness", 0.3)
    old = with_hpnets(source, tmp_path / "old", **dict.fromkeys(faulty, off))
    new = calibrate(old, data, tmp_path / "new", Intent(), "cpu")
    assert new.manifest.precisions == kept
    model = Model.load(new.path, "cpu")
    assert (model.networks.precision, len(model.evidence.calibration)) == (kept[0], 12)


def test_int8_that_does_not_run_is_left_out(source, data, tmp_path, capsys):
    old = with_hpnets(source, tmp_path / "old", int8=b"not for this runtime")
    new = calibrate(old, data, tmp_path / "new", Intent(), "cpu")
    assert new.manifest.precisions == ("float32",)
    assert "no int8 files" in capsys.readouterr().err


def test_a_budget_that_cannot_be_kept_writes_no_bundle(source, data, tmp_path):
    cheap, costly = source.manifest.routes
    routes = cheap.model_copy(update={"cost": 0.5}), costly
    manifest = source.manifest.model_copy(update={"routes": routes})
    old = Bundle.write(tmp_path / "old", manifest, toy.contents(source)).path
    with pytest.raises(PolicyError, match="can't be kept"):
        calibrate(old, data, tmp_path / "new", Intent(budget=0.4), "cpu")
    assert not (tmp_path / "new").exists()


def test_an_image_without_a_label_is_told_from_one_of_no_class(source, tmp_path):
    data = fill(tmp_path / "data", range(12), [toy.CLASSES[0], UNKNOWN, NO_CLASS])
    bundle = calibrate(source.path, data, tmp_path / "out", Intent(), "cpu")
    assert set(bundle.evidence("float32").calibration.labels) == {0, UNLABELLED, -1}
