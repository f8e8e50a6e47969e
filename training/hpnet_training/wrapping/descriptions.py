"""The two files that describe a user's own classifier: `--labels` and `--preprocess`."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, ValidationError, model_validator

from hpnet.errors import TrainingError
from hpnet.images.preprocess import Preprocess
from hpnet_training.datasets.files.opening import open_text, read_names
from hpnet_training.datasets.notes import some

Side = Annotated[int, Field(ge=1, le=4096)]

_PLAIN: list[dict[str, Any]] = [{"scale": 255}, {"scale": 127.5, "mean": 1}, {"scale": 1}]
USUAL_SCALINGS: dict[str, list[dict[str, Any]]] = {
    "RGB": [
        *_PLAIN,
        {"mean": [0.485, 0.456, 0.406], "std": [0.229, 0.224, 0.225]},  # torchvision and timm
        {"channels": "BGR", "scale": 1, "mean": [103.939, 116.779, 123.68]},  # Caffe, Keras' ResNet
    ],
    "BGR": _PLAIN,
    "L": [*_PLAIN, {"mean": 0.1307, "std": 0.3081}],  # MNIST
}
"""By the channels that a model is known or assumed to take."""


class Wishes(BaseModel):
    """The `--preprocess` file. The model gets `(pixel / scale - mean) / std`."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    size: Side | tuple[Side, Side] | None = None
    """One side, or height and width."""
    crop: Annotated[float, Field(gt=0, le=1)] | None = 1.0
    resample: Literal["bilinear", "bicubic"] = "bilinear"
    layout: Literal["NCHW", "NHWC"] = "NCHW"
    channels: Literal["RGB", "BGR", "L"] = "RGB"
    scale: PositiveFloat = 255.0
    mean: float | list[float] = 0.0
    std: PositiveFloat | list[PositiveFloat] = 1.0
    """Like `mean`, in the order of `channels`."""
    output: Literal["logits", "probabilities"] | None = None

    @model_validator(mode="after")
    def _one_for_each_channel(self) -> Self:
        if {np.size(self.mean), np.size(self.std)} - {1, len(self.channels)}:
            raise ValueError(f"mean and std have one number, or one for each of {self.channels}")
        return self

    @classmethod
    def checked(cls, fields: dict[str, Any], source: str) -> Self:
        with _fields_of(source):
            return cls.model_validate(fields)

    @property
    def sides(self) -> tuple[int, int]:
        assert self.size is not None
        return (self.size, self.size) if isinstance(self.size, int) else self.size

    @property
    def preprocess(self) -> Preprocess:
        height, width = self.sides
        channels: Literal[1, 3] = 1 if self.channels == "L" else 3
        return Preprocess(
            height=height, width=width, channels=channels, crop=self.crop, resample=self.resample
        )


def read_wishes(path: Path) -> Wishes:
    with _fields_of(str(path)), open_text(path) as file:
        return Wishes.model_validate_json(file.read())


@contextmanager
def _fields_of(source: str) -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        first = error.errors()[0]
        field = f"{first['loc'][0]}: " if first["loc"] else ""
        raise TrainingError(
            f"{source}: {field}{first['msg']}. It is a JSON object with the fields "
            f"{', '.join(Wishes.model_fields)}."
        ) from None


@contextmanager
def explained(what: str) -> Iterator[None]:
    try:
        yield
    except TrainingError:
        raise
    except Exception as error:  # the libraries that load models share no base class
        raise TrainingError(f"{what}: {error}") from error


def read_labels(path: Path) -> tuple[str, ...]:
    return distinct(read_names(path))


def check_order(classes: tuple[str, ...], source: str, named: tuple[str, ...], model: str) -> None:
    """The user may rename the classes, but not move them."""
    if len(classes) != len(named):
        raise TrainingError(
            f"{source} names {len(classes)} classes, and {model} itself names "
            f"{len(named)}. Leave --labels out to use the model's own names."
        )
    places = {name.casefold(): place for place, name in enumerate(named)}
    for place, (name, own) in enumerate(zip(classes, named, strict=True)):
        if name.casefold() != own.casefold() and name.casefold() in places:
            raise TrainingError(
                f"{source} has {name!r} as class {place}, where {model} itself has "
                f"{own!r}; its {name!r} is class {places[name.casefold()]}. Correct the "
                "order, or leave --labels out to use the model's own names."
            )


def distinct(classes: Sequence[str]) -> tuple[str, ...]:
    counts = Counter(classes)  # ImageNet has two cranes
    return tuple(name if counts[name] == 1 else f"{name} ({i})" for i, name in enumerate(classes))


def find_aliases(
    used: tuple[str, ...], classes: tuple[str, ...], path: Path, ids: Mapping[str, str] = {}
) -> dict[str, str]:
    """Data may name the classes whole, by first word, up to a comma, by `ids`, or by number."""
    first_words = {name.partition(" ")[0]: name for name in classes}
    starts = Counter(name.partition(",")[0] for name in classes)
    namings = [
        {},
        first_words if len(first_words) == len(classes) else {},
        {start: name for name in classes if starts[start := name.partition(",")[0]] == 1},
        dict(ids),
        {str(number): name for number, name in enumerate(classes)},
    ]

    def unmatched(aliases: dict[str, str]) -> list[str]:
        # Reviewed images carry whole lines, however the rest of the data names its classes.
        clash = any(aliases.get(name, name) != name for name in classes)
        known = {*aliases, *(() if clash else classes)}
        return [label for label in used if label not in known]

    best = min(namings, key=lambda aliases: len(unmatched(aliases)))
    if unknown := unmatched(best):
        raise TrainingError(
            f"The data has the label {unknown[0]!r}, which is not a class in {path} "
            f"({some(classes)}). Labels match these names, their first words, or their numbers "
            "from 0."
        )
    return best
