import numpy as np
import pytest
from PIL import Image

from hpnet import Predictor
from hpnet.policy.intent import Intent
from hpnet_service.models.catalogue import starter
from hpnet_training.bundling.aurc import aurc
from shapes import figures, hpnet, need_weights, pattern, write_classes

COUNTS = {"a": 500, "b": 500, "c": 500, "rare": 10}


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """Three routes, a class that is fifty times rarer than the rest, and one always reviewed."""
    home = tmp_path_factory.mktemp("default")
    write_classes(home / "data/train", COUNTS)
    write_classes(home / "data/test", dict.fromkeys(COUNTS, 100), first=1000)
    flags = ["--classifier", "convnet", "--classifier", "lenet5", "--always-review", "rare"]
    flags += ["--epochs", 5, "--target-error", "3%", "--budget", "0.5"]
    hpnet("train", home / "data", "--out", home / "bundle", *flags)
    return home


def test_three_routes_are_ordered_by_cost_and_keep_the_budget(home):
    predictor = Predictor.load(home / "bundle")
    routes = predictor.model.bundle.manifest.routes
    assert [(route.name, route.network) for route in routes] == [
        ("cheap", "hpnet"),
        ("middle", "lenet5"),
        ("costly", "convnet"),
    ]
    assert predictor.policy.certified
    assert predictor.policy.expected_cost <= 0.5
    answers = predictor.predict_many(pattern(i % 3, 9000 + i) for i in range(300))
    pairs = [(a.route, a.label != "abc"[i % 3]) for i, a in enumerate(answers) if a.label]
    assert len(pairs) > 240
    assert len({route for route, _ in pairs}) > 1
    assert np.mean([wrong for _, wrong in pairs]) < 0.05


def test_validation_records_foretell_the_served_files(home):
    evidence = Predictor.load(home / "bundle").model.evidence
    medians = [
        np.median(np.log(each.hardness), axis=0)
        for each in (evidence.validation, evidence.calibration)
    ]
    assert medians[0] == pytest.approx(medians[1], abs=1.5)


def test_a_class_under_review_is_never_answered(home):
    predictor = Predictor.load(home / "bundle", threshold=0.9999)
    answers = list(predictor.predict_many(pattern(3, seed) for seed in range(100)))
    assert "rare" not in {answer.label for answer in answers}
    assert "always_review" in {answer.reason for answer in answers}


def test_blank_and_noise_frames_are_unfamiliar(home):
    random = np.random.default_rng(1)
    frames = [np.full((40, 40), level, np.uint8) for level in (0, 77, 128, 255)]
    frames += [random.integers(256, size=(n, n, 3), dtype=np.uint8) for n in (28, 300)]
    answers = Predictor.load(home / "bundle").predict_many(frames)
    assert {(answer.reason, answer.hardness) for answer in answers} == {("unfamiliar", 1)}


def test_photos_are_unfamiliar_to_a_model_of_tiny_images(home):
    photos = sorted(starter().glob("gallery/unfamiliar/*.jpg"))
    turned = [Image.open(path).rotate(90 * n, expand=True) for path in photos for n in range(4)]
    answers = Predictor.load(home / "bundle").predict_many(turned)
    assert {answer.reason for answer in answers} == {"unfamiliar"}


def test_400_classes_on_frozen_features(tmp_path):
    need_weights(name := "mobilenetv3_small_100.lamb_in1k")
    write_classes(tmp_path / "data", {f"class {i}": 5 for i in range(400)}, side=72)
    flags = ["--hpnet", name, "--classifier", name, "--size", 64, "--no-int8"]
    got = figures("train", tmp_path / "data", "--out", tmp_path / "b", *flags)
    assert got["accuracy"] > 20 / 400
    model = Predictor.load(tmp_path / "b").model
    assert len(model.bundle.manifest.classes) == 400
    hardness, wrong = model.evidence.calibration.along(
        np.ones(len(model.evidence.calibration), int)
    )
    assert aurc(hardness, wrong) < wrong.mean() - 0.1
    assert model.resolve(Intent(reject_rate=0.5)).error_bound < 1
