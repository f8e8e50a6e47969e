"""What a labelling tool sends and gets."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from hpnet.policy.promises import class_name
from hpnet.schemas import PRINTABLE
from hpnet_service.review.documents import Choice, Claim

AT_ONCE = 100
"""The most claims or reports in a request, which holds the queue's lock."""
_LONGEST = 200

Person = Annotated[str, Field(min_length=1, max_length=_LONGEST, pattern=PRINTABLE)]
Standing = Literal["held", "labelled", "skipped", "busy", "closed", "erased", "unknown"]


def one_line(text: str) -> str:
    """As a person's name or a proposal may be."""
    return "".join(filter(str.isprintable, class_name(text)))[:_LONGEST]


class Claims(BaseModel):
    claims: list[Claim] = Field(description="In random order.")


class Given(Choice):
    """A label that is not one of the image's classes is taken as a proposal."""

    by: Person = Field(description="Who gave it, as the tool knows them.")


class Report(BaseModel):
    """All that the tool knows of an image. It replaces the last report."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    id: str = Field(pattern=r"^[0-9a-f]{32}$", description="The claim's.")
    lease: str = Field(pattern=r"^[0-9a-f]{32}$", description="The claim's.")
    given: Given | None = Field(default=None, description="Its label, if it has one.")
    skipped_by: list[Person] = Field(default=[], description="Who gave up on it, if it has none.")
    partial: bool = Field(default=False, description="More votes are due. Any earlier label stays.")


class Reports(BaseModel):
    model_config = ConfigDict(extra="forbid")

    reports: list[Report] = Field(max_length=AT_ONCE, description="One for each image.")


class Standings(BaseModel):
    standings: list[Standing] = Field(
        description="For each report. `held`: it waits for the tool. `labelled`: the report's "
        "label stands. `skipped`: it waits for anyone. `busy`: it is under another lease for now. "
        "`closed`: it was labelled elsewhere, or has expired. `erased`: delete your copy. "
        "`unknown`: this server never gave it out."
    )
