import numpy as np
import onnx
import pytest
import torch
from timm.models.mobilenetv3 import mobilenetv3_small_050
from timm.models.vision_transformer import VisionTransformer

from hpnet.bundle.files import Bundle
from hpnet.images.preprocess import Preprocess
from hpnet.inference.model import Model
from hpnet.inference.runtime import ONLY_ON, Graph
from hpnet_training.export.conversion import export
from hpnet_training.export.fp16 import to_float16
from hpnet_training.networks.trunks import Trunk
from shapes import hpnet, write_classes

IMAGES = np.random.default_rng(0).integers(256, size=(5, 32, 32, 3), dtype=np.uint8)
BODIES = {
    "convolutions": lambda: mobilenetv3_small_050(num_classes=0),
    "transformer": lambda: VisionTransformer(
        img_size=32, patch_size=8, embed_dim=64, depth=1, num_heads=2, num_classes=0
    ),
}


def run(model, **feed):
    [result] = Graph(model.SerializeToString())(feed).values()
    return result


@pytest.mark.parametrize("kind", BODIES)
def test_a_trunk_keeps_its_interface_and_nearly_its_features(kind):
    torch.manual_seed(0)
    trunk = Trunk(kind, BODIES[kind](), Preprocess(height=32, width=32))
    full = export(trunk, {"image": IMAGES}, ["features"])
    half = to_float16(full)
    onnx.checker.check_model(half, full_check=True)
    exact, found = run(full, image=IMAGES), run(half, image=IMAGES)
    assert found.dtype == np.float32
    assert 0 < np.abs(found - exact).max() < 0.02 * np.abs(exact).max()
    assert half.ByteSize() < 0.6 * full.ByteSize()


def test_squares_do_not_overflow():
    model = onnx.parser.parse_model("""<ir_version: 10, opset_import: ["" : 20]>
        g (float[N, 1] x) => (float[N, 1] y) <float[1, 1] w = {2.0}, float two = {2.0}> {
            doubled = MatMul(x, w)
            square = Pow(doubled, two)
            y = Sqrt(square)
        }""")
    # 1000.1 is 1000 in FP16, whose largest number is far below the square.
    assert run(to_float16(model), x=np.full((1, 1), 1000.1, np.float32)).item() == pytest.approx(
        2000, abs=0.3
    )


@pytest.mark.parametrize("recipe", ["default", "paper"])
def test_float16_is_trained_on_its_device_and_dropped_elsewhere(recipe, tmp_path, monkeypatch):
    data = write_classes(tmp_path / "data", dict.fromkeys("ab", 100))
    flags = ["--recipe", recipe, "--hpnet", "lenet5", "--classifier", "lenet5", "--epochs", 2]
    with monkeypatch.context() as patch:
        patch.setitem(ONLY_ON, "float16", "cpu")
        hpnet("train", data, "--out", tmp_path / "b", *flags, "--no-int8", "--device", "cpu")
        model = Model.load(tmp_path / "b", "cpu")
    assert model.networks.precision == "float16"
    half, full = (model.bundle.evidence(p).calibration.gate for p in ("float16", "float32"))
    assert 0 < np.median(np.abs(half - full)) < 0.01

    said = hpnet("calibrate", tmp_path / "b", data, "--out", tmp_path / "new", "--device", "cpu")
    assert "The new bundle has no float16 files" in said.output
    assert "float16" not in Bundle.open(tmp_path / "new").manifest.model_dump_json()
    assert np.array_equal(Model.load(tmp_path / "new", "cpu").evidence.calibration.gate, full)
