"""Fitting someone else's ONNX classifier to a bundle: uint8 images in, any batch, logits out."""

from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import ModelProto, helper, inliner
from torch import Tensor, nn

from hpnet.errors import TrainingError
from hpnet.images import Pixels
from hpnet.runtime import Graph
from hpnet_training.descriptions import Wishes
from hpnet_training.export import export
from hpnet_training.graphs import chain, current, one_by_one


class _Before(nn.Module):
    def __init__(self, wishes: Wishes) -> None:
        super().__init__()
        self.wishes = wishes

    def forward(self, image: Tensor) -> Tensor:
        wishes = self.wishes
        pixels = image.float().flip(3) if wishes.channels == "BGR" else image.float()
        mean, std = pixels.new_tensor(wishes.mean), pixels.new_tensor(wishes.std)
        pixels = (pixels / wishes.scale - mean) / std
        return pixels.permute(0, 3, 1, 2) if wishes.layout == "NCHW" else pixels


class _After(nn.Module):
    def __init__(self, wishes: Wishes) -> None:
        super().__init__()
        self.logarithm = wishes.output == "probabilities"

    def forward(self, scores: Tensor) -> Tensor:
        scores = scores.float().flatten(1)
        if scores.shape[1] == 1:  # a binary model that scores only its second class
            other = 1 - scores if self.logarithm else torch.zeros_like(scores)
            scores = torch.cat([other, scores], dim=1)
        return scores.clamp(min=1e-30).log() if self.logarithm else scores


def _load(path: Path) -> ModelProto:
    model = current(inliner.inline_local_functions(onnx.load(path)))
    # Old exporters list the weights among the inputs too.
    weights = {each.name for each in model.graph.initializer}
    inputs = [each for each in model.graph.input if each.name not in weights]
    if len(inputs) != 1:
        raise ValueError(f"it has {len(inputs)} inputs, and an image is the only one we can give")
    del model.graph.input[:], model.graph.output[1:]
    model.graph.input.extend(inputs)
    batch = inputs[0].type.tensor_type.shape.dim[0].dim_value
    if batch > 1:
        raise ValueError(f"its batch is fixed at {batch}; export it for one image or any number")
    dynamic = any(node.op_type.startswith("DynamicQuantize") for node in model.graph.node)
    return one_by_one(model) if batch == 1 or dynamic else model


def adapt(path: Path, wishes: Wishes, images: Pixels) -> ModelProto:
    before = export(_Before(wishes), {"image": images}, ["scaled"])
    try:
        model = _load(path)
        kind = model.graph.input[0].type.tensor_type.elem_type
        before.graph.node.append(helper.make_node("Cast", ["scaled"], ["typed"], to=kind))
        before.graph.output[0].name, before.graph.output[0].type.tensor_type.elem_type = (
            "typed",
            kind,
        )
        joined = chain(before, onnx.compose.add_prefix(model, "own/"), "before")
        [scores] = Graph(joined.SerializeToString())({"image": images[:4]}).values()
    except Exception as error:  # protobuf, onnx and ONNX Runtime share no base class
        raise TrainingError(
            f"Can't run {path} on {wishes.layout} images of {wishes.preprocess.height}x"
            f"{wishes.preprocess.width} with channels {wishes.channels}: {error}"
        ) from error
    rows = scores.reshape(len(scores), -1).astype(float)
    bounded = rows.min() >= 0 and rows.max() <= 1
    # Bounded outputs that don't add up to 1 may be either: a sigmoid, a quantised softmax, logits.
    normalised = bounded and np.allclose(rows.sum(axis=1), 1, atol=0.01)
    truth = "probabilities" if normalised else wishes.output if bounded else "logits"
    if truth != wishes.output:
        raise TrainingError(f'{path} gives {truth}. Say "output": "{truth}" in --preprocess.')
    return chain(joined, export(_After(wishes), {"scores": scores}, ["features"]), "model")
