"""An image classifier that knows when to say no."""

import os
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from hpnet.answers import Answer
    from hpnet.client import Client
    from hpnet.errors import HpnetError, ImageError, Uncertifiable
    from hpnet.predictor import Predictor
    from hpnet_training.api import calibrate, compare, evaluate, train

# ONNX Runtime reports usage to its maker unless this is set before it loads.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

__all__ = [
    "Answer",
    "Client",
    "HpnetError",
    "ImageError",
    "Predictor",
    "Uncertifiable",
    "calibrate",
    "compare",
    "evaluate",
    "train",
]

_HOMES = {
    "Answer": "hpnet.answers",
    "Client": "hpnet.client",
    "Predictor": "hpnet.predictor",
    **dict.fromkeys(["HpnetError", "ImageError", "Uncertifiable"], "hpnet.errors"),
    **dict.fromkeys(["calibrate", "compare", "evaluate", "train"], "hpnet_training.api"),
}


def __getattr__(name: str) -> object:
    # On first use, so that the command line and `Client` don't wait for ONNX Runtime to load.
    if name not in _HOMES:
        raise AttributeError(f"module 'hpnet' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
