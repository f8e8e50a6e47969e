"""What a caller gets for an image, from the library, the command line and HTTP alike."""

from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel, Field

Reason = Literal["hard", "unfamiliar", "uncertain", "always_review"]


@dataclass(slots=True)  # five are built for every image, and a pydantic model costs far more
class Guess:
    label: str
    confidence: float


class Answer(BaseModel):
    id: str
    status: Literal["accepted", "rejected"] = Field(
        description="`rejected` exactly when `hardness` is greater than `threshold`."
    )
    label: str | None
    confidence: float | None
    top: list[Guess] = Field(description="The likeliest classes; empty for a rejected image.")
    hardness: float
    threshold: float
    reason: Reason | None
    route: str | None = Field(description="The classifier that answered.")
    review: Literal["queued", "not_queued"] | None = Field(
        description="For a rejected image: whether it is stored for a person to label."
    )
    model: str = Field(description="The bundle's id.")
    policy_version: int
    reference: str | None = Field(None, description="The application's own id for the image.")
