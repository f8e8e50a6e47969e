"""What an ONNX classifier says about itself: its input, and its classes."""

import ast
import math
import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from onnx import ModelProto, TensorProto

from hpnet.errors import TrainingError
from hpnet.policy.promises import class_name
from hpnet_training.wrapping.descriptions import Wishes, distinct

_NAME_KEYS = ("names", "id2label", "labels", "class_names", "classes", "class_labels")
# The values of ONNX's own image metadata.
_PIXEL_FORMATS = {"gray8": "L", "rgb8": "RGB", "bgr8": "BGR"}
_PIXEL_RANGES: dict[str, dict[str, Any]] = {
    "nominalrange_0_255": {"scale": 1},
    "normalized_0_1": {"scale": 255},
    "normalized_1_1": {"scale": 127.5, "mean": 1},
}


@dataclass(frozen=True)
class Signature:
    file: str
    shape: tuple[int | None, ...]
    """Of one image at the input. None stands for any length."""
    whole_numbers: bool
    """Whether the input takes pixels as bytes."""
    metadata: dict[str, str]
    classes: tuple[str, ...]
    """In the order of the scores. Empty if the file doesn't name them."""

    @classmethod
    def of(cls, model: ModelProto, file: str) -> Self:
        metadata = {each.key.lower(): each.value for each in model.metadata_props}
        if (task := metadata.get("task")) in ("detect", "segment", "pose", "obb"):
            raise TrainingError(f"{file} is no classifier: its metadata gives the task {task!r}.")
        tensor = model.graph.input[0].type.tensor_type
        shape = tuple(d.dim_value if d.dim_value > 0 else None for d in tensor.shape.dim[1:])
        listed = [_names(metadata[key]) for key in _NAME_KEYS if key in metadata] + [
            [name.decode(errors="replace") for name in attribute.strings]
            for node in model.graph.node
            for attribute in node.attribute
            if attribute.name == "classlabels_strings"
        ]
        names = next((names for names in listed if len(names) > 1), [])
        classes = distinct([class_name(name) for name in names])
        whole_numbers = tensor.elem_type == TensorProto.UINT8
        return cls(file, shape or (None,) * 3, whole_numbers, metadata, classes)

    @property
    def tells_scaling(self) -> bool:
        """Ultralytics' classifiers, which carry these keys, take pixels from 0 to 1."""
        return "scale" in self._stated() or {"imgsz", "task"} <= set(self.metadata)

    def settle(self, given: Wishes) -> Wishes:
        """The user's settings, with the rest from the file. They must not contradict it."""
        own = {name: getattr(given, name) for name in given.model_fields_set - {"size"}}
        own |= {"size": given.sides} if given.size else {}
        stated, needed = self._stated(), self._needed(given)
        # The shape can't tell the order of three channels.
        order = stated.get("channels", own.get("channels"))
        if needed.get("channels") == "RGB" and order == "BGR":
            needed["channels"] = order
        for name, value in needed.items():
            if name in own and np.any(np.array(own[name]) != value):
                raise TrainingError(
                    f"--preprocess gives the {name} {_shown(own[name])}, but {self.file} takes "
                    f"{_shown(value)}: its input is {self._shown_input()}. Correct {name!r}, or "
                    "leave it out."
                )
        if {"scale", "mean", "std"} & set(own):
            stated = {name: stated[name] for name in stated.keys() - {"scale", "mean"}}
        settled = stated | own | needed
        if "size" not in settled:
            raise TrainingError(
                f"{self.file} doesn't say how large its images are: its input is "
                f'{self._shown_input()}. Give --preprocess a file such as {{"size": 224}}.'
            )
        return Wishes.checked(settled, f"{self.file} with --preprocess")

    def _stated(self) -> dict[str, Any]:
        """The settings in the metadata."""
        stated = dict(_PIXEL_RANGES.get(self._lower("image.nominalpixelrange"), {}))
        if channels := _PIXEL_FORMATS.get(self._lower("image.bitmappixelformat")):
            stated["channels"] = channels
        if sides := re.findall(r"\d+", self._lower("imgsz")):
            stated["size"] = (int(sides[0]), int(sides[-1]))
        return stated | ({"scale": 1} if self.whole_numbers else {})

    def _needed(self, given: Wishes) -> dict[str, Any]:
        """The settings without which an image doesn't fit the input."""
        needed: dict[str, Any] = {"scale": 1, "mean": 0, "std": 1} if self.whole_numbers else {}
        match self.shape:
            case (first, _, last):
                layouts = [n for n, c in (("NCHW", first), ("NHWC", last)) if c in (1, 3)]
                if first and last and not layouts:
                    raise self._no_image()
                layout = layouts[0] if len(layouts) == 1 else given.layout
                channels, *sides = self.shape if layout == "NCHW" else (last, *self.shape[:2])
                needed["layout"] = layout
            case (height, width):
                channels, sides = 1, [height, width]
            case (int(length),):  # the pixels in a row, as scikit-learn takes them
                area = math.prod(given.sides) if given.size else 0
                channels = 3 if length == 3 * (area or math.isqrt(length // 3) ** 2) else 1
                side = math.isqrt(length // channels)
                fits = side**2 * channels == length and area * channels != length
                sides = [side, side] if fits else []
                needed["layout"] = given.layout if "layout" in given.model_fields_set else "NHWC"
            case _:
                raise self._no_image()
        if channels:
            needed["channels"] = "L" if channels == 1 else "RGB"
        return needed | ({"size": tuple(sides)} if sides and all(sides) else {})

    def _no_image(self) -> TrainingError:
        return TrainingError(
            f"{self.file} takes {self._shown_input()}, which is no batch of grey or colour images."
        )

    def _lower(self, key: str) -> str:
        return self.metadata.get(key, "").lower()

    def _shown_input(self) -> str:
        shape = ", ".join(str(length or "any") for length in self.shape)
        return f"[batch, {shape}]{' of bytes' if self.whole_numbers else ''}"


def _shown(value: object) -> str:
    return "x".join(map(str, value)) if isinstance(value, tuple) else str(value)


def _names(text: str) -> list[str]:
    """From a list, a mapping between numbers and names, or names between commas or on lines."""
    with suppress(ValueError, SyntaxError, TypeError, KeyError):
        parsed = ast.literal_eval(text.strip())  # JSON's lists and objects of text are Python's too
        if isinstance(parsed, dict):
            numbered = all(str(each).isdigit() for each in parsed)
            pairs = parsed.items() if numbered else zip(parsed.values(), parsed, strict=True)
            names = {int(number): name for number, name in pairs}
            parsed = [names[number] for number in range(len(names))]
        return [str(name) for name in parsed]
    if text.lstrip().startswith(("{", "[")):
        return []
    return [name for name in text.split("\n" if "\n" in text.strip() else ",") if name.strip()]
