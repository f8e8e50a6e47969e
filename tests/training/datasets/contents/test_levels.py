import numpy as np
import pytest
from PIL import Image

from dataset_files import fill, noted, photo, save, split_of
from hpnet_training.datasets import load

IMAGES = 24


def sensor(low, high, side=32, hot=False, dtype=np.uint16):
    def make(seed):
        light = np.asarray(photo(seed, (side, side)).convert("L"), float)
        values = low + (light - light.min()) / np.ptp(light) * (high - low)
        if hot:
            values[3, 4], values[9, 9] = 65535, 0
        return Image.fromarray(values.astype(dtype))

    return make


@pytest.mark.parametrize("side", [32, 96])
@pytest.mark.parametrize("hot", [False, True])
@pytest.mark.parametrize(
    ("low", "high", "levels"),
    [(520, 680, (0, 1023)), (100, 3000, (0, 4095)), (0, 60000, None), (7500, 7700, (7400, 7800))],
)
def test_the_range_is_learnt_and_every_image_counts(tmp_path, low, high, levels, hot, side):
    data = load(fill(tmp_path, range(IMAGES), make=sensor(low, high, side, hot)))
    assert data.levels == (levels and pytest.approx(levels, abs=20))
    assert (len(split_of(data)), data.conflicts) == (IMAGES, [])
    assert data.calibration
    assert noted(data, "deeper than 8 bits") == (levels is not None)


def test_images_of_eight_bits_have_no_range(tmp_path):
    assert load(fill(tmp_path, range(8))).levels is None


def test_only_training_images_set_the_range(tmp_path):
    fill(tmp_path / "train", range(12), make=sensor(100, 900))
    fill(tmp_path / "val", range(12, 24), make=sensor(100, 4000))
    assert load(tmp_path).levels == (0, 1023)


def test_a_burnt_out_frame_does_not_set_the_range(tmp_path):
    save(tmp_path / "a/burnt.png", sensor(65535, 65535)(0), "PNG")
    black, white = load(fill(tmp_path, range(80), make=sensor(7500, 7700))).levels
    assert 7000 < black < 7500 < 7700 < white < 8500


def test_temperatures_below_zero(tmp_path):
    for seed in range(12):
        frame = sensor(-20, 20, dtype=np.float32)(seed)
        save(tmp_path / "ab"[seed % 2] / f"{seed}.tif", frame, "TIFF")
    assert load(tmp_path).levels == pytest.approx((-40, 40))


def test_a_resized_copy_of_a_deep_image_is_found(tmp_path):
    fill(tmp_path, range(12), make=sensor(520, 680, side=96))
    save(tmp_path / "b/small.png", sensor(520, 680, side=64)(0), "PNG")
    (conflict,) = load(tmp_path).conflicts
    assert {sample.name for sample in conflict} == {"a/0.png", "b/small.png"}
