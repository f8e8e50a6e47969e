"""How a network wants its image."""

from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, FiniteFloat

Levels = tuple[float, float]
"""The sample values, as the file stores them, that become black and white."""


def _rising(levels: Levels) -> Levels:
    if levels[0] >= levels[1]:
        raise ValueError("the level of black must be below the level of white")
    return levels


class Preprocess(BaseModel):
    """The way from an upright sRGB picture to a uint8 array of `shape`.

    Scaling to floats and normalisation are inside each ONNX graph.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    version: Literal[1] = 1
    """Bundles are calibrated on exact pixels, so a change to them needs a new version."""
    height: int = Field(ge=1, le=4096)
    width: int = Field(ge=1, le=4096)
    channels: Literal[1, 3] = 3
    crop: float | None = Field(default=1.0, gt=0, le=1)
    """Keep this share of each side of the largest centred box that has the output's aspect ratio.

    0.875 is "resize to 256, crop 224". None squashes the whole picture.
    """
    resample: Literal["bilinear", "bicubic"] = "bilinear"
    levels: Annotated[tuple[FiniteFloat, FiniteFloat], AfterValidator(_rising)] | None = None
    """The range of a sensor, for images deeper than 8 bits. Values outside it are clipped.

    None is the full range of the file's depth. Images of 8 bits are never affected.
    """

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.height, self.width, self.channels
