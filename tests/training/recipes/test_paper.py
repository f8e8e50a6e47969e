import shlex
import shutil
import sys
from pathlib import Path

import pytest

from hpnet import Client, Predictor
from hpnet.bundle.files import Bundle
from hpnet.errors import BundleError, DatasetError, HpnetError, Uncertifiable
from hpnet_training import datasets
from serving import serve
from shapes import classified, figures, hpnet, without_torch, write_classes

CLASSES = ("<script>", "=1+1", "crème brûlée")
PAPER = ["--recipe", "paper", "--classifier", "kerasNet", "--hpnet", "LeNet5", "--epochs", 15]


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("paper")
    write_classes(home / "data/train", dict.fromkeys(CLASSES, 130))
    write_classes(home / "data/test", dict.fromkeys(CLASSES, 30), first=1000)
    (home / "data/train/=1+1/broken.jpg").write_bytes(b"\xff\xd8\xff\xe0 half a JPEG")
    said = hpnet("train", home / "data", "--out", home / "bundle", *PAPER)
    (home / "said").write_text(said.output)
    return home


def test_training_says_what_it_did(home):
    said = (home / "said").read_text()
    assert said.index("broken.jpg") < said.index("Training kerasnet with a lenet5 HP-Net")
    assert "With 95% confidence, at most" in said
    assert "&lt;script&gt;" in (home / "bundle-report.html").read_text()
    manifest = Bundle.open(home / "bundle").manifest
    assert (manifest.classes, manifest.policy.reject_rate) == (CLASSES, 0.1)


def test_every_interface_decides_alike(home, tmp_path):
    lines = classified(home / "bundle", home / "data/test")
    paths = [Path(line["path"]) for line in lines]
    labels = [line["label"] for line in lines]
    predictor = Predictor.load(home / "bundle")
    assert [predictor.predict(path).label for path in paths] == labels
    with serve(tmp_path, bundle=home / "bundle") as server, Client(server.url) as client:
        assert [answer.label for answer in client.predict_many(paths)] == labels
    got = figures("evaluate", home / "bundle", home / "data")
    wrong = [label != path.parent.name for label, path in zip(labels, paths, strict=True) if label]
    assert (got["images"], got["accepted"], got["errors"]) == (90, len(wrong), sum(wrong))
    assert got["accuracy"] > 0.8
    assert 0.6 < got["coverage"] < 1


def test_evaluate_leaves_out_what_was_trained_on(home):
    got = figures("evaluate", home / "bundle", home / "data/train")
    assert got["trained_on"] + got["images"] == 390
    assert got["images"] == got["calibrated_on"] > 0


def test_labels_map_by_name(home, tmp_path):
    write_classes(tmp_path / "some", {"a stranger": 5, "=1+1": 20}, first=2000)
    got = figures("evaluate", home / "bundle", tmp_path / "some")
    assert got["unknown_labels"] == 5
    assert 0.6 < got["accuracy"] <= 0.8
    with pytest.raises(DatasetError, match="match by name"):
        hpnet("evaluate", home / "bundle", write_classes(tmp_path / "other", {"0": 2}, first=3000))


def test_calibrate_needs_no_torch(home, tmp_path):
    new = write_classes(tmp_path / "new", dict.fromkeys(CLASSES, 100), first=5000)
    arguments = [home / "bundle", new, "--out", tmp_path / "b", "--target-error", "25%"]
    done = without_torch("calibrate", *arguments)
    assert "at most 25%" in done.stdout, done.stderr
    predictor = Predictor.load(tmp_path / "b")
    assert predictor.policy.certified
    assert len(predictor.model.evidence.calibration) == 300
    assert figures("evaluate", tmp_path / "b", home / "data/train")["trained_on"] > 200


def test_much_new_data_also_replaces_the_validation_records(home, tmp_path):
    new = write_classes(tmp_path / "new", dict.fromkeys(CLASSES, 500), first=5000)
    hpnet("calibrate", home / "bundle", new, "--out", tmp_path / "b")
    evidence = Predictor.load(tmp_path / "b").model.evidence
    assert len(evidence.validation) + len(evidence.calibration) == 1500


def test_a_target_out_of_reach_keeps_the_bundle_and_serves_nothing(home, tmp_path):
    arguments = [home / "data", "--out", tmp_path / "b", "--target-error", "0.1%"]
    with pytest.raises(Uncertifiable, match=r"(?s)more calibration images.*hpnet serve"):
        hpnet(
            "train",
            *arguments,
            "--recipe",
            "paper",
            "--classifier",
            "lenet5",
            "--no-int8",
            "--epochs",
            2,
        )
    with pytest.raises(Uncertifiable):
        Predictor.load(tmp_path / "b")
    assert not Predictor.load(tmp_path / "b", reject_rate=0.2).policy.certified


def test_a_bundle_is_never_overwritten(home):
    with pytest.raises(BundleError, match="already exists"):
        hpnet("train", home / "data", "--out", home / "bundle")


def test_train_without_its_extra_says_what_to_install(tmp_path):
    done = without_torch("train", tmp_path, "--out", tmp_path / "b")
    assert done.returncode == 1
    assert f"{shlex.quote(sys.executable)} -m pip install '.[train]'" in done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--target-error", "2"], "less than or equal to 1"),
        (["--target-error", "2%", "--reject-rate", "0.1"], "only one"),
        (["--recipe", "best"], "default or paper"),
        (["--classifier", "resnet5000"], "no network called"),
        (["--classifier", "mine.onnx"], "Can't use mine.onnx"),
        (["--always-review", "unicorn"], "unicorn"),
        (["--device", "tpu"], "auto, cpu or cuda"),
    ],
)
def test_mistakes_are_named_before_training(home, tmp_path, flags, cause):
    with pytest.raises(HpnetError, match=cause):
        hpnet("train", home / "data", "--out", tmp_path / "b", *flags)
    assert not list(tmp_path.iterdir())


def test_classify_goes_on_past_a_bad_file(home):
    done = hpnet("classify", home / "bundle", home / "said", home / "data/test/=1+1/1000.png")
    assert done.exit_code == 1
    assert ['"status": "error"' in line for line in done.stdout.splitlines()] == [True, False]


def test_an_empty_folder_costs_no_answer(home, tmp_path):
    lines = classified(home / "bundle", home / "data/test/=1+1", tmp_path)
    assert [line["status"] == "error" for line in lines] == [False] * 30 + [True]


def test_a_bundle_among_the_classes_is_no_class(home, tmp_path):
    write_classes(tmp_path, {"a": 5, "b": 5})
    shutil.copytree(home / "bundle", tmp_path / "model")
    shutil.copytree(home / "bundle", tmp_path / "models/v1")
    assert datasets.load(tmp_path).classes == ("a", "b")
