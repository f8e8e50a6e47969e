"""Fitting someone else's ONNX classifier to a bundle: uint8 images in, any batch, logits out."""

from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
import onnx
from onnx import ModelProto, helper
from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, ValidationError, model_validator
from torch import Tensor, nn

from hpnet.errors import TrainingError
from hpnet.images import Pixels
from hpnet.preprocess import Preprocess
from hpnet.runtime import Graph
from hpnet_training.export import export
from hpnet_training.graphs import chain, current, one_by_one

Side = Annotated[int, Field(ge=1, le=4096)]


class Wishes(BaseModel):
    """The `--preprocess` file. The model gets `(pixel / scale - mean) / std`."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    size: Side | tuple[Side, Side]
    """One side, or height and width."""
    crop: Annotated[float, Field(gt=0, le=1)] | None = 1.0
    resample: Literal["bilinear", "bicubic"] = "bilinear"
    layout: Literal["NCHW", "NHWC"] = "NCHW"
    channels: Literal["RGB", "BGR", "L"] = "RGB"
    scale: PositiveFloat = 255
    mean: float | list[float] = 0
    std: PositiveFloat | list[PositiveFloat] = 1
    """Like `mean`, in the order of `channels`."""
    output: Literal["logits", "probabilities"] = "logits"

    @model_validator(mode="after")
    def _one_for_each_channel(self) -> Self:
        if {np.size(self.mean), np.size(self.std)} - {1, len(self.channels)}:
            raise ValueError(f"mean and std have one number, or one for each of {self.channels}")
        return self

    @property
    def preprocess(self) -> Preprocess:
        height, width = (self.size, self.size) if isinstance(self.size, int) else self.size
        channels: Literal[1, 3] = 1 if self.channels == "L" else 3
        return Preprocess(
            height=height, width=width, channels=channels, crop=self.crop, resample=self.resample
        )


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise TrainingError(f"Can't read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise TrainingError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None


def read_wishes(path: Path) -> Wishes:
    try:
        return Wishes.model_validate_json(read_text(path))
    except ValidationError as error:
        first = error.errors()[0]
        field = f"{first['loc'][0]}: " if first["loc"] else ""
        raise TrainingError(
            f"{path}: {field}{first['msg']}. It is a JSON object with the fields "
            f"{', '.join(Wishes.model_fields)}."
        ) from None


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
        return scores.clamp(min=1e-30).log() if self.logarithm else scores


def _load(path: Path) -> ModelProto:
    model = current(onnx.load(path))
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
    return one_by_one(model) if batch == 1 else model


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
    sums = scores.reshape(len(scores), -1).sum(axis=1)
    probabilities = scores.min() >= 0 and np.allclose(sums, 1, atol=0.01)
    if probabilities != (wishes.output == "probabilities"):
        truth = "probabilities" if probabilities else "logits"
        raise TrainingError(f'{path} gives {truth}. Say "output": "{truth}" in --preprocess.')
    return chain(joined, export(_After(wishes), {"scores": scores}, ["features"]), "model")
