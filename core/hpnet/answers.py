"""What a caller gets for an image, from the library, the command line and HTTP alike."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import BaseModel, Field

Reason = Literal["hard", "unfamiliar", "uncertain", "always_review", "untrained"]


@dataclass(slots=True)  # five are built for every image, and a pydantic model costs far more
class Guess:
    label: Annotated[str, Field(description="A class.")]
    confidence: Annotated[float, Field(description="Its probability.")]


class Answer(BaseModel):
    id: str = Field(description="Of this request. `/results/{id}` takes it.")
    status: Literal["accepted", "rejected"] = Field(
        description="`rejected` exactly when `hardness` is greater than `threshold`."
    )
    label: str | None = Field(description="The class. Null for a rejected image.")
    confidence: float | None = Field(description="The probability of `label`.")
    top: list[Guess] = Field(description="The likeliest classes; empty for a rejected image.")
    hardness: float = Field(description="How hard the image is, from 0 to 1.")
    threshold: float = Field(description="The greatest hardness that is accepted for this answer.")
    reason: Reason | None = Field(description="Why it was rejected. Null for an accepted image.")
    route: str | None = Field(description="The classifier that answered.")
    review: Literal["queued", "not_queued"] | None = Field(
        description="For a rejected image: whether it is stored for a person to label."
    )
    model: str = Field(description="The bundle's id.")
    policy_version: int = Field(description="Of the policy that decided.")
    reference: str | None = Field(None, description="The application's own id for the image.")
