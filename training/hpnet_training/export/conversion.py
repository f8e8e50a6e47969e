"""From torch to ONNX, checked against torch."""

import logging
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from onnx import ModelProto
from torch import nn

from hpnet.errors import TrainingError
from hpnet.inference.runtime import Graph
from hpnet_training.export.graphs import OPSET

CHECKED_BATCHES = (1, 2, 5)


def export(
    module: nn.Module, examples: Mapping[str, NDArray[Any]], outputs: Sequence[str] = ()
) -> ModelProto:
    """The module as a graph for any batch size. `examples` are real inputs, by name.

    A module gives a dict of named tensors, or one tensor whose name is in `outputs`.
    """
    module = module.cpu().eval()

    def rows(count: int) -> dict[str, NDArray[Any]]:
        return {name: each[np.arange(count) % len(each)] for name, each in examples.items()}

    @torch.no_grad()
    def expected(count: int) -> dict[str, torch.Tensor]:
        result = module(*map(torch.from_numpy, rows(count).values()))
        return dict(zip(outputs, [result], strict=True)) if outputs else result

    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    batch = torch.export.Dim("batch")
    try:
        with warnings.catch_warnings(action="ignore"):  # the exporter's remarks on its own parts
            program = torch.onnx.export(
                module,
                tuple(map(torch.from_numpy, rows(3).values())),
                input_names=list(examples),
                output_names=list(expected(1)),
                dynamic_shapes=[{0: batch} for _ in examples],
                opset_version=OPSET,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        raise TrainingError(f"This network can't be exported to ONNX: {error}") from error
    assert program is not None
    model: ModelProto = program.model_proto
    _strip(model)

    graph = Graph(model.SerializeToString())
    for size in CHECKED_BATCHES:
        for (name, found), tensor in zip(
            graph(rows(size)).items(), expected(size).values(), strict=True
        ):
            scale = float(tensor.float().abs().max())
            if not np.allclose(found, tensor.numpy(), rtol=0, atol=1e-4 + 2e-3 * scale):
                raise TrainingError(f"ONNX and torch disagree on {name} for a batch of {size}.")
    return model


def _strip(model: ModelProto) -> None:
    """The exporter notes a stack trace on every node, with the paths of the user's machine."""
    graph = model.graph
    parts: list[Any] = [graph, *graph.node, *graph.input, *graph.output, *graph.value_info]
    for part in [*parts, *graph.initializer]:
        part.ClearField("metadata_props")
        part.ClearField("doc_string")
