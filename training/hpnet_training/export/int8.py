"""INT8 copies of a trunk, in which no answer depends on the rest of its batch."""

import logging
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import onnx
from onnx import ModelProto
from onnxruntime import quantization

from hpnet.images import Pixels
from hpnet.inference.runtime import Graph, Tensors
from hpnet_training.export.graphs import one_by_one

MOST_LOSS = 0.005
"""The accuracy that INT8 or FP16 may cost on held-out images."""
LEAST_GAIN = 1.2
"""A smaller speed-up isn't worth any loss."""
RANGE_IMAGES = 96
"""How many training images set the activations' ranges."""

_STATIC_OPS = ["Conv", "Gemm", "MatMul", "Add", "Relu", "Clip", "MaxPool", "GlobalAveragePool"]


class _Reader(quantization.CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, images: Pixels) -> None:
        self._feeds = ({"image": image[None]} for image in images)

    def get_next(self) -> Tensors | None:
        return next(self._feeds, None)


@contextmanager
def _quiet() -> Iterator[None]:
    """The quantiser logs advice to the root logger for each tensor that it leaves alone."""
    before = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        yield
    finally:
        logging.disable(before)


def quantise(trunk: ModelProto, images: Pixels) -> ModelProto:
    """Fixed ranges for a convolutional network, and each image's own for a transformer.

    A transformer's activations have outliers that fixed ranges can't hold.
    """
    with tempfile.TemporaryDirectory() as folder, _quiet():
        source, target = Path(folder, "float.onnx"), Path(folder, "int8.onnx")
        onnx.save(trunk, source)
        if any(node.op_type == "LayerNormalization" for node in trunk.graph.node):
            quantization.quantize_dynamic(
                source, target, op_types_to_quantize=["MatMul"], per_channel=True
            )
            return one_by_one(onnx.load(target))
        quantization.quantize_static(
            source,
            target,
            _Reader(images),
            op_types_to_quantize=_STATIC_OPS,
            per_channel=True,
            activation_type=quantization.QuantType.QUInt8,
            calibration_providers=["CPUExecutionProvider"],
            extra_options={"CalibMovingAverage": True, "CalibMovingAverageConstant": 0.05},
        )
        return onnx.load(target)


def milliseconds(model: ModelProto, feed: Tensors) -> float:
    """One image on one core. Processor time, so that other work on the machine doesn't count."""
    graph = Graph(model.SerializeToString())
    one = {name: rows[:1] for name, rows in feed.items()}
    runs: list[float] = []
    deadline = time.perf_counter() + 0.3
    while len(runs) < 5 or (len(runs) < 50 and time.perf_counter() < deadline):
        start = time.thread_time()
        graph(one)
        runs.append(time.thread_time() - start)
    return max(1000 * float(np.mean(runs[1:])), 0.001)
