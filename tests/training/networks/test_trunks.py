import io
from types import SimpleNamespace

import numpy as np
import pytest
import timm
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from hpnet import Predictor
from hpnet.errors import TrainingError
from hpnet.images import decode
from hpnet_training.fitting.augmentation import vary_photo
from hpnet_training.networks.trunks import build_trunk, fitted_size
from shapes import figures, need_weights

BARS = SimpleNamespace(width=640, height=240, longest=640, grey=False, levels=None)


def bar(crack_at=None):
    pixels = np.full((240, 640), 200, np.uint8)
    if crack_at is not None:
        pixels[60:180, crack_at : crack_at + 12] = 0
    Image.fromarray(pixels).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


@given(st.floats(1e-4, 1e4), st.integers(64, 512), st.sampled_from([8, 14, 16]))
@settings(derandomize=True, deadline=None)
def test_an_input_keeps_its_area_and_lies_as_the_photos_do(aspect, side, step):
    height, width = fitted_size(aspect, side, step, least=5 * step)
    assert height * width == pytest.approx(side**2, rel=0.15)
    assert (width - height) * (aspect - 1) >= 0


@pytest.mark.parametrize(
    "name", ["convnet", "resnet18.a1_in1k", "vit_small_patch14_dinov2.lvd142m"]
)
def test_a_network_sees_both_ends_of_a_wide_photo(name):
    if name != "convnet":
        need_weights(name)
    trunk = build_trunk(name, BARS, None)
    assert trunk.preprocess.width / trunk.preprocess.height == pytest.approx(640 / 240, rel=0.1)
    views = [decode(bar(at), [trunk.preprocess])[0] for at in (None, 0, 628)]
    whole, *cracked = trunk.apply_to(np.stack(views))
    assert not any(np.allclose(whole, each) for each in cracked)


@pytest.fixture
def random_weights(monkeypatch):
    create = timm.create_model
    small = {"hiera": {"stages": (1, 1, 1, 1)}, "vit": {"depth": 4}}

    def untrained(name, pretrained, **options):
        return create(name, **options | small.get(name.split("_")[0], {}))

    monkeypatch.setattr(timm, "create_model", untrained)


@pytest.mark.usefixtures("random_weights")
def test_patches_reach_the_edge_at_a_size_that_they_do_not_divide():
    square = SimpleNamespace(width=640, height=640, levels=None)
    trunk = build_trunk("vit_small_patch14_dinov2.lvd142m", square, 96)
    whole, cracked = trunk.apply_to(
        np.stack([decode(bar(at), [trunk.preprocess])[0] for at in (None, 628)])
    )
    assert not np.array_equal(whole, cracked)


@pytest.mark.usefixtures("random_weights")
def test_a_network_whose_middle_layers_cannot_be_read_gives_its_last_vector():
    trunk = build_trunk("hiera_tiny_224", BARS, None)
    before = trunk.parts
    trunk.tap()
    assert trunk.parts == before == trunk.apply_to(np.zeros((1, 224, 224, 3), np.uint8)).shape[1:]


@pytest.mark.usefixtures("random_weights")
def test_an_input_too_small_for_a_network_is_named():
    with pytest.raises(TrainingError, match="input of 24x24 pixels"):
        build_trunk("densenet121", BARS, 24)


def test_a_variation_keeps_a_flaw_near_the_edge():
    way, random = build_trunk("convnet", BARS, 128).preprocess, np.random.default_rng(0)
    darkest = [decode(vary_photo(bar(36), [way], random), [way])[0].min() for _ in range(30)]
    assert max(darkest) < 100


def test_a_ten_bit_sensor_is_read_in_its_own_range(tmp_path):
    random, names = np.random.default_rng(0), ["dark", "middle", "light"]

    def frame(kind):
        return Image.fromarray(random.integers(0, 40, (32, 32), np.uint16) + 520 + 60 * kind)

    for i in range(300):
        (tmp_path / "data" / names[i % 3]).mkdir(parents=True, exist_ok=True)
        frame(i % 3).save(tmp_path / "data" / names[i % 3] / f"{i}.png")
    flags = ["--hpnet", "lenet5", "--classifier", "lenet5", "--no-int8", "--epochs", 15]
    assert figures("train", tmp_path / "data", "--out", tmp_path / "b", *flags)["accuracy"] == 1
    predictor = Predictor.load(tmp_path / "b", threshold=1)
    assert predictor.model.bundle.manifest.levels[1] < 2048
    assert [predictor.predict(frame(kind)).label for kind in range(3)] == names
