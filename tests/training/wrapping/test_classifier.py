import json

import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from PIL import Image

from dataset_files import save
from hpnet import Client, Predictor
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
    "channels": "BGR",
    "std": 0.1,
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


def wrap(home, folder):
    (folder / "labels.txt").write_text("blue\ngreen\nred\n")
    (folder / "pre.json").write_text(json.dumps(WISHES))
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
