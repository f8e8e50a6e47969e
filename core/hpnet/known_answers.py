"""The check that this processor and decoder compute what the bundle was calibrated on."""

import io

import numpy as np
from PIL import Image

from hpnet.bundle import Arrays, Bundle
from hpnet.decision import Networks
from hpnet.manifest import Precision

# In log units. Processors sum floats in different orders, and INT8 rounds those differences up to
# a step here and there. Saturating INT8 kernels and other resampling move outputs far more.
_TOLERANCE: dict[Precision, float] = {"float32": 0.02, "int8": 0.15}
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
    outputs = networks.outputs([networks.decode(images[name]) for name in sorted(images)])
    return {
        f"{stage.name}.{name}": np.log(said[name] + 1e-12)
        for stage, said in zip(networks.manifest.stages, outputs, strict=True)
        for name in ("hardness", "probabilities")
        if name in said
    }


def agree(bundle: Bundle, networks: Networks) -> bool:
    names = [n for n in bundle.manifest.checksums if n.startswith(_FOLDER) and n[-4:] != ".npz"]
    found = compute(networks, {name: bundle.read(name) for name in names})
    tolerance = _TOLERANCE[networks.precision]
    return all(
        np.allclose(found[name], known, rtol=tolerance / 4, atol=tolerance, equal_nan=True)
        for name, known in bundle.arrays(answers_file(networks.precision)).items()
    )
