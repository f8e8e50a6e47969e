import json

import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from PIL import Image

from dataset_files import save
from hpnet import Client, Predictor
from hpnet.errors import TrainingError
from hpnet.runtime import Graph
from hpnet_training.descriptions import Wishes
from hpnet_training.foreign import adapt
from serving import serve
from shapes import hpnet

# BGR, NHWC, a fixed batch of one, an old operator set, probabilities: the brightest channel wins.
MODEL = """<ir_version: 7, opset_import: ["" : 13]>
g (float[1, 16, 24, 3] image) => (float[1, 3] features) {
    flat = Reshape(image, shape)
    mean = ReduceMean<axes = [1], keepdims = 0>(flat)
    features = Softmax<axis = 1>(mean)
}"""
WISHES = {
    "size": [16, 24],
    "layout": "NHWC",
    "channels": "BGR",
    "std": 0.1,
    "output": "probabilities",
}
NAMES = ["red", "green", "blue"]


def picture(seed):
    random = np.random.default_rng(seed)
    colour = 100 + 40 * np.eye(3)[seed % 3] + random.normal(0, 15, 3)
    return (colour + random.normal(0, 10, (16, 24, 3))).clip(0, 255).astype(np.uint8)


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("wrapping")
    model = onnx.parser.parse_model(MODEL)
    model.graph.initializer.append(numpy_helper.from_array(np.array([1, -1, 3]), "shape"))
    onnx.save(model, home / "mine.onnx")
    for seed in range(450):
        save(home / "data" / NAMES[seed % 3] / f"{seed}.png", Image.fromarray(picture(seed)), "PNG")
    return home


def wrap(home, folder, labels="blue\ngreen\nred\n", **wishes):
    (folder / "labels.txt").write_text(labels)
    (folder / "pre.json").write_text(json.dumps(WISHES | wishes))
    flags = ["--classifier", home / "mine.onnx", "--labels", folder / "labels.txt"]
    flags += ["--preprocess", folder / "pre.json", "--epochs", 3]
    return hpnet("train", home / "data", "--out", folder / "b", *flags)


def test_accepted_labels_stay_the_models_own(home, tmp_path):
    said = wrap(home, tmp_path).stderr
    assert said.index("mine.onnx is right on") < said.index("Training convnet")
    predictor = Predictor.load(tmp_path / "b")
    assert predictor.policy.intent.budget == 1
    assert set(predictor.model.bundle.manifest.routes[-1].files.values()) == {"costly-float32.onnx"}
    pictures = [picture(seed) for seed in range(1000, 1300)]
    own = [NAMES[each.mean(axis=(0, 1)).argmax()] for each in pictures]
    with serve(tmp_path, bundle=tmp_path / "b") as server, Client(server.url) as client:
        answers = [answer.label for answer in client.predict_many(pictures)]
    assert all(label in (None, theirs) for label, theirs in zip(answers, own, strict=True))
    wrong = np.array([label != NAMES[seed % 3] for seed, label in enumerate(own, 1000)])
    rejected = np.array([label is None for label in answers])
    assert wrong[rejected].mean() > 2 * wrong[~rejected].mean()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"labels": "green\nred\nblue"}, "near chance"),
        ({"labels": "blue\ngreen\nred\npink"}, "has 3 outputs"),
        ({"layout": "NCHW"}, "Can't run"),
        ({"output": "logits"}, "gives probabilities"),
    ],
)
def test_a_wrong_description_stops_training(home, tmp_path, change, cause):
    with pytest.raises(TrainingError, match=cause):
        wrap(home, tmp_path, **change)


def test_a_dynamically_quantised_binary_model_sees_one_image_at_a_time(tmp_path):
    text = """<ir_version: 8, opset_import: ["" : 17]>
    g (float[N, 3, 16, 24] x) => (float[N, 1] y) {
        levels, scale, zero = DynamicQuantizeLinear(x)
        rounded = DequantizeLinear(levels, scale, zero)
        mean = ReduceMean<axes = [1, 2, 3]>(rounded)
        y = Flatten(mean)
    }"""
    onnx.save(onnx.parser.parse_model(text), tmp_path / "m.onnx")
    images = np.stack([picture(0), np.full((16, 24, 3), 255, np.uint8)])
    wishes = Wishes(size=(16, 24), output="probabilities")
    graph = Graph(adapt(tmp_path / "m.onnx", wishes, images).SerializeToString())
    alone = graph({"image": images[:1]})["features"]
    assert np.array_equal(graph({"image": images})["features"][:1], alone)
    share = images[0].mean() / 255
    assert np.exp(alone[0]) == pytest.approx([1 - share, share], abs=0.01)
