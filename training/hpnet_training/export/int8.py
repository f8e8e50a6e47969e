"""INT8 copies of a trunk, in which no answer depends on the rest of its batch."""

import copy
import logging
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import ModelProto
from onnxruntime import quantization

from hpnet.images import Pixels
from hpnet.inference.runtime import Graph, Tensors
from hpnet_training.export.graphs import one_by_one

_MOST_ROUNDING = 0.2
"""Of a typical token's length. Layers are mostly below 0.1, and those with outliers above 0.3."""
_STATIC_OPS = ["Conv", "Gemm", "MatMul", "Add", "Relu", "Clip", "MaxPool", "GlobalAveragePool"]


class _Images(quantization.CalibrationDataReader):  # type: ignore[misc]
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


def is_transformer(trunk: ModelProto) -> bool:
    return any(node.op_type == "LayerNormalization" for node in trunk.graph.node)


def with_fixed_ranges(trunk: ModelProto, images: Pixels) -> ModelProto:
    return _quantised(
        quantization.quantize_static,
        trunk,
        calibration_data_reader=_Images(images),
        op_types_to_quantize=_STATIC_OPS,
        activation_type=quantization.QuantType.QUInt8,
        calibration_providers=["CPUExecutionProvider"],
        extra_options={"CalibMovingAverage": True, "CalibMovingAverageConstant": 0.05},
    )


def with_own_ranges(trunk: ModelProto, spared: list[str]) -> ModelProto:
    """Each image gets its own ranges: a transformer's activations vary too much for fixed ones."""
    options = {"op_types_to_quantize": ["MatMul"], "nodes_to_exclude": spared}
    return one_by_one(_quantised(quantization.quantize_dynamic, trunk, **options))


def outliers(trunk: ModelProto, images: Pixels) -> list[str]:
    """The layers whose input has a few values so large that 8 bits would round the rest away."""
    weights = {each.name for each in trunk.graph.initializer}
    layers = [n for n in trunk.graph.node if n.op_type == "MatMul" and n.input[1] in weights]
    probed = copy.deepcopy(trunk)
    inputs = {layer.input[0] for layer in layers}
    probed.graph.output.extend(onnx.ValueInfoProto(name=name) for name in inputs)
    graph = Graph(probed.SerializeToString())
    rounding: dict[str, list[float]] = {name: [] for name in inputs}
    for image in images:
        found = graph({"image": image[None]})
        for name in inputs:
            values, step = found[name], np.ptp(found[name]) / 255 or 1
            moved = np.linalg.norm(np.rint(values / step) * step - values, axis=-1)
            rounding[name].append(np.median(moved / (np.linalg.norm(values, axis=-1) + 1e-9)))
    return [each.name for each in layers if np.median(rounding[each.input[0]]) > _MOST_ROUNDING]


def _quantised(quantise: Callable[..., None], trunk: ModelProto, **options: Any) -> ModelProto:
    with tempfile.TemporaryDirectory() as folder, _quiet():
        source, target = Path(folder, "float.onnx"), Path(folder, "int8.onnx")
        onnx.save(trunk, source)
        quantise(source, target, per_channel=True, **options)
        return onnx.load(target)
