"""The check that this processor and decoder compute what the bundle was calibrated on."""

import io

import numpy as np
from PIL import Image

from hpnet.bundle.files import Arrays, Bundle
from hpnet.bundle.manifest import Precision
from hpnet.inference.networks import Networks, Views

# In log units. Processors sum floats in different orders, and INT8 and FP16 round those differences
# up to a step here and there. Saturating INT8 kernels and other resampling move outputs far more.
_TOLERANCE: dict[Precision, float] = {"float32": 0.02, "float16": 0.15, "int8": 0.15}
_FOLDER = "known-answers/"
_IMAGES = {"1.jpg": (1280, 960), "2.jpg": (375, 500), "3.png": (96, 64), "4.png": (28, 28)}


def answers_file(precision: Precision) -> str:
    return f"{_FOLDER}{precision}.npz"


def make_images() -> dict[str, bytes]:
    """Generated pictures with edges and gradients: a bundle carries none of its user's images."""
    files = {}
    random = np.random.default_rng(0)
    for name, size in _IMAGES.items():
        smooth, blocks = (
            Image.fromarray(random.integers(256, size=(n, n, 3), dtype=np.uint8)).resize(size, how)
            for n, how in [(3, Image.Resampling.BICUBIC), (7, Image.Resampling.NEAREST)]
        )
        buffer = io.BytesIO()
        kind = "JPEG" if name.endswith(".jpg") else "PNG"
        Image.blend(smooth, blocks, 0.5).save(buffer, kind, quality=40, optimize=True)
        files[_FOLDER + name] = buffer.getvalue()
    return files


def compute(networks: Networks, images: dict[str, bytes]) -> Arrays:
    return _answers(networks, [networks.decode(images[name]) for name in sorted(images)])


def _answers(networks: Networks, views: list[Views]) -> Arrays:
    outputs = networks.outputs(views)
    return {
        f"{stage.name}.{name}": np.log(said[name] + 1e-12)
        for stage, said in zip(networks.manifest.stages, outputs, strict=True)
        for name in ("hardness", "probabilities")
        if name in said
    }


def agree(bundle: Bundle, networks: Networks) -> bool:
    """Each fixed batch size has sessions of its own, so each is checked, which also warms it."""
    names = [n for n in bundle.manifest.checksums if n.startswith(_FOLDER) and n[-4:] != ".npz"]
    views = [networks.decode(bundle.read(name)) for name in sorted(names)]
    stored = bundle.arrays(answers_file(networks.precision))
    tolerance = _TOLERANCE[networks.precision]

    def agree_at(size: int) -> bool:
        rows = np.arange(size) % len(views)
        found = _answers(networks, [views[row] for row in rows])
        return all(
            np.allclose(found[name], known[rows], tolerance / 4, tolerance, equal_nan=True)
            for name, known in stored.items()
        )

    return all(map(agree_at, networks.batches or [len(views)]))
