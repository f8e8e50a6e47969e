"""`manifest.json`: what a bundle holds. docs/reference/bundles.md describes the format."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, JsonValue

from hpnet.certificate import DELTA, Rehearsal
from hpnet.images.preprocess import Levels, Preprocess
from hpnet.policy.intent import Intent

MANIFEST = "manifest.json"
FORMAT = 2

Precision = Literal["int8", "float16", "float32"]
"""From most to least preferred."""


class Stage(BaseModel):
    """One ONNX graph."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    name: str
    network: str
    preprocess: Preprocess | None
    """None for a route that reads only the HP-Net's context."""
    files: dict[Precision, str]
    """A network that a precision doesn't suit names its float32 file there."""
    milliseconds: float
    """One image on one core, where it was trained."""


class Route(Stage):
    cost: float
    """As a fraction of the costliest route's."""


class Manifest(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    format: int = FORMAT
    classes: tuple[str, ...]
    aliases: dict[str, str] = {}
    """What data sets call a class of a wrapped classifier, where that is not its name."""
    hpnet: Stage
    routes: tuple[Route, ...]
    """From cheapest to costliest."""
    precisions: tuple[Precision, ...]
    """From most to least preferred. A device skips those that it doesn't serve."""
    always_review: tuple[str, ...] = ()
    policy: Intent
    delta: float = Field(default=DELTA, gt=0, le=DELTA)
    """The chance of a false certificate. It is less where several bundles share the 5%."""
    rehearsal: Rehearsal = "smooth"
    """How its tests are planned from the validation records."""
    training: dict[str, JsonValue] = {}
    checksums: dict[str, str] = {}

    @property
    def stages(self) -> tuple[Stage, ...]:
        return (self.hpnet, *self.routes)

    @property
    def names(self) -> tuple[str, ...]:
        """Every label that stands for one of the classes."""
        return (*self.classes, *self.aliases)

    @property
    def levels(self) -> Levels | None:
        """The sensor's range, for showing its images to people."""
        return self.hpnet.preprocess.levels if self.hpnet.preprocess else None

    @property
    def costs(self) -> tuple[float, ...]:
        return tuple(route.cost for route in self.routes)
