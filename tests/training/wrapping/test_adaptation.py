"""A user's ONNX file, up to the point at which training would start."""

import json

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from PIL import Image

from dataset_files import save
from hpnet.errors import TrainingError
from hpnet.inference.runtime import Graph
from hpnet_training.config import Config
from hpnet_training.datasets import load
from hpnet_training.run import Run
from hpnet_training.wrapping.adaptation import Classifier
from hpnet_training.wrapping.classifier import wrap
from hpnet_training.wrapping.descriptions import Wishes
from hpnet_training.wrapping.swaps import swapped

NAMES = ("red", "green", "blue")
COLOURS = (100 + 60 * np.eye(3)).astype(np.uint8)
IMAGES = np.tile(COLOURS[:, None, None], (1, 8, 8, 1))
PLAIN = "float[N, 3, 8, 8] x"
MEANS = "means = ReduceMean<axes = [2, 3], keepdims = 0>(x)"
SCORES = "float[N, 3] scores"
SOFTMAX = "scores = Softmax(means)"
BEST = "best = ArgMax<axis = 1, keepdims = 0>(means)"


def write(folder, source=PLAIN, outputs=SCORES, body=(MEANS, SOFTMAX), metadata=(), **arrays):
    """By default the brightest channel wins."""
    text = f"""<ir_version: 8, opset_import: ["" : 13, "ai.onnx.ml" : 2]>
    g ({source}) => ({outputs}) {{ {" ".join(body)} }}"""
    model = onnx.parser.parse_model(text)
    model.graph.initializer.extend(numpy_helper.from_array(a, name) for name, a in arrays.items())
    helper.set_model_props(model, dict(metadata))
    onnx.save(model, folder / "m.onnx")
    return folder / "m.onnx"


def logits(path, images=IMAGES, classes=3, **given):
    own = Classifier.load(path)
    graph = own.adapt(own.signature.settle(Wishes(**given)), images, classes)
    return Graph(graph.SerializeToString())({"image": images})["features"]


def softmax(rows):
    return np.exp(rows) / np.exp(rows).sum(axis=1, keepdims=True)


EXPECTED = softmax(COLOURS / 255)


@pytest.mark.parametrize("batch", ["N", "1"])
@pytest.mark.parametrize(
    ("source", "steps"),
    [
        ("float[{}, 3, 8, 8]", MEANS),
        ("float[{}, 8, 8, 3]", "means = ReduceMean<axes = [1, 2], keepdims = 0>(x)"),
        ("float[{}, 192]", "r = Reshape(x, rows) means = ReduceMean<axes = [1], keepdims = 0>(r)"),
        ("uint8[{}, 3, 8, 8]", "f = Cast<to = 1>(x) u = Div(f, top) " + MEANS.replace("x)", "u)")),
    ],
)
def test_the_input_comes_from_the_graph(tmp_path, batch, source, steps):
    arrays = {"rows": np.array([0, -1, 3]), "top": np.array(255, np.float32)}
    path = write(tmp_path, f"{source.format(batch)} x", body=(steps, SOFTMAX), **arrays)
    assert softmax(logits(path)) == pytest.approx(EXPECTED, abs=1e-5)


@pytest.mark.parametrize(
    ("source", "metadata", "shape"),
    [
        ("float[N, 1, 12, 20] x", {}, (12, 20, 1)),
        ("float[N, 28, 28] x", {}, (28, 28, 1)),
        ("float[N, 784] x", {}, (28, 28, 1)),
        ("float[N, 3, H, W] x", {"imgsz": "[96, 128]"}, (96, 128, 3)),
    ],
)
def test_size_and_channels_come_from_the_file(tmp_path, source, metadata, shape):
    path = write(tmp_path, source, body=["scores = Identity(x)"], metadata=metadata)
    assert Classifier.load(path).signature.settle(Wishes()).preprocess.shape == shape


TEXT = 'text = ai.onnx.ml.LabelEncoder<keys_int64s = [0], values_strings = ["a"]>(best)'
ZIP = 'zipped = ai.onnx.ml.ZipMap<classlabels_strings = ["red", "green", "blue"]>(scores)'
ZIPPED = "int64[N] best, seq(map(string, float)) zipped"


@pytest.mark.parametrize("source", [PLAIN, PLAIN.replace("N", "1")])
@pytest.mark.parametrize(
    ("outputs", "steps"),
    [
        (f"int64[N] best, {SCORES}", ""),
        (f"string[N] text, {SCORES}", TEXT),
        (f"float[N, 192] embedding, {SCORES}", "embedding = Flatten(x)"),
        (f"float[N, 1] top, {SCORES}", "top = ReduceMax<axes = [1]>(scores)"),
        ("float[N, 3] centred", "centred = LogSoftmax(means)"),
        (ZIPPED, ZIP),
    ],
)
def test_the_scores_are_found_among_the_outputs(tmp_path, source, outputs, steps):
    path = write(tmp_path, source, outputs, (MEANS, SOFTMAX, BEST, steps))
    assert softmax(logits(path)) == pytest.approx(EXPECTED, abs=1e-5)


@pytest.mark.parametrize("last", ["Identity", "Sigmoid"])
@pytest.mark.parametrize(("shape", "weights"), [("N", [-4, 4, 0]), ("N, 1", [[-4], [4], [0]])])
def test_one_output_scores_the_second_of_two_classes(tmp_path, last, shape, weights):
    body = (MEANS, f"z = MatMul(means, w) y = {last}(z)")
    path = write(tmp_path, PLAIN, f"float[{shape}] y", body, w=np.array(weights, np.float32))
    second = 1 / (1 + np.exp(-(COLOURS / 255) @ [-4, 4, 0]))
    assert softmax(logits(path, classes=2))[:, 1] == pytest.approx(second, abs=1e-5)


def test_a_dynamically_quantised_model_sees_one_image_at_a_time(tmp_path):
    rounding = "levels, scale, zero = DynamicQuantizeLinear(x) r = DequantizeLinear(levels, scale)"
    path = write(tmp_path, body=(rounding, MEANS.replace("x)", "r)"), SOFTMAX))
    with_white = np.stack([IMAGES[0], np.full_like(IMAGES[0], 255)])
    assert logits(path, with_white)[:1] == pytest.approx(logits(path, IMAGES[:1]), abs=1e-6)


@pytest.mark.parametrize(
    ("file", "given", "cause"),
    [
        ({}, {"size": 16}, r"size 16x16, but m\.onnx takes 8x8"),
        ({}, {"layout": "NHWC"}, r"layout NHWC, but .* NCHW: its input is \[batch, 3, 8, 8\]"),
        ({}, {"channels": "L"}, "channels L, but .* RGB"),
        ({}, {"output": "logits"}, "gives probabilities"),
        ({}, {"classes": 4}, "has 3 outputs in 'scores', but there are 4"),
        ({"metadata": {"Image.BitmapPixelFormat": "Bgr8"}}, {"channels": "RGB"}, "takes BGR"),
        ({"metadata": {"task": "detect"}}, {}, "no classifier"),
        ({"source": "float[N, 3, H, W] x"}, {}, "doesn't say how large"),
        ({"source": "float[N, 13, 8, 8] x"}, {}, "no batch of grey or colour images"),
        ({"outputs": "int64[N] best", "body": (MEANS, BEST)}, {}, "none of its outputs"),
    ],
)
def test_a_contradiction_or_a_gap_is_named(tmp_path, file, given, cause):
    with pytest.raises(TrainingError, match=cause):
        logits(write(tmp_path, **file), **given)


@pytest.mark.parametrize(
    "metadata",
    [
        {"names": "{0: 'red', 1: 'green', 2: 'blue'}"},
        {"id2label": '{"2": "blue", "0": "red", "1": "green"}'},
        {"labels": '["red", "green", "blue"]'},
        {"Classes": "red, green, blue"},
        {"class_names": "red\r\ngreen\r\nblue\r\n"},
    ],
)
def test_class_names_come_from_the_metadata(tmp_path, metadata):
    assert Classifier.load(write(tmp_path, metadata=metadata)).signature.classes == NAMES


def test_class_names_come_from_a_zip_map(tmp_path):
    path = write(tmp_path, PLAIN, ZIPPED, (MEANS, SOFTMAX, BEST, ZIP))
    assert Classifier.load(path).signature.classes == NAMES


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    root, random = tmp_path_factory.mktemp("colours"), np.random.default_rng(0)
    for i in range(90):
        pixels = IMAGES[i % 3] + random.integers(0, 20, (8, 8, 3), np.uint8)
        save(root / NAMES[i % 3] / f"{i}.png", Image.fromarray(pixels), "PNG")
    return load(root, learn_classes=False)


def wrapped(dataset, path, labels=(), **given):
    files = {"labels": "\n".join(labels), "preprocess": json.dumps(given) if given else ""}
    paths = {n: save(path.with_name(n), text.encode()) for n, text in files.items() if text}
    config = Config(classifiers=(str(path),), **paths)
    assert config.wraps
    return wrap(dataset, config, Run.start(path.with_name("work"), "cpu", 0))


NAMED = {"names": str(dict(enumerate(NAMES)))}


def test_a_file_that_names_its_classes_needs_nothing_else(dataset, tmp_path):
    found = wrapped(dataset, write(tmp_path, metadata=NAMED))
    assert (found.classes, found.backbone.preprocess.shape) == (NAMES, (8, 8, 3))
    assert found.backbone.preprocess.crop == 1


def test_the_usual_scaling_that_suits_the_model_is_found(dataset, tmp_path, capsys):
    body = (MEANS, "scores = Add(means, bias)")  # outweighed only by pixels from 0 to 255
    wrapped(dataset, write(tmp_path, body=body, metadata=NAMED, bias=np.float32([20, 0, -20])))
    said = capsys.readouterr().err
    assert '"scale":1' in said
    assert "right on 100" in said


@pytest.mark.parametrize(
    ("metadata", "labels", "cause"),
    [
        (NAMED, ("red", "blue", "green"), r"'blue' as class 1, where m\.onnx itself has 'green'"),
        (NAMED, ("name", *NAMES), "names 4 classes, and .* itself names 3"),
        ({}, ("red", "blue", "green"), "images of 'blue' as 'green', 'green' as 'blue'"),
        ({}, (), "doesn't name its classes"),
    ],
)
def test_names_that_are_out_of_place_or_missing_stop_training(
    dataset, tmp_path, metadata, labels, cause
):
    with pytest.raises(TrainingError, match=cause):
        wrapped(dataset, write(tmp_path, metadata=metadata), labels, size=8)


def test_answers_near_chance_stop_training(dataset, tmp_path):
    with pytest.raises(TrainingError, match="near chance"):
        wrapped(dataset, write(tmp_path), NAMES, mean=[0, 5, 5])


@pytest.mark.parametrize("seed", range(20))
def test_only_swapped_classes_are_called_swapped(seed):
    random, labels = np.random.default_rng(seed), np.repeat(np.arange(12), 30)
    answers = np.where(random.random(len(labels)) < 0.9, labels, random.permutation(labels))
    a, b, c, never_found = random.permutation(12)[:4].tolist()
    answers[labels == never_found] = c
    assert swapped(labels, answers, 4) == {}
    renamed = np.where(answers == a, b, np.where(answers == b, a, answers))
    assert swapped(labels, renamed, 4) == {a: b, b: a}
