"""An image on its way to the queue, and what became of it."""

import time
from dataclasses import dataclass, field
from typing import Literal

from hpnet.answers import Answer, Guess
from hpnet_service.audits.pace import Draw
from hpnet_service.models.active import ActiveModel
from hpnet_service.upload import Upload


@dataclass(slots=True)
class Arrival:
    upload: Upload
    answer: Answer
    guesses: list[Guess]
    active: ActiveModel
    wanted: bool
    """A rejection that is to be labelled in its own right."""
    drawn: Draw | None
    """For an audit."""
    application: str | None = None
    at: float = field(default_factory=time.time)
    """Before its response, so that any erasure which follows the response covers it."""

    @property
    def classes(self) -> tuple[str, ...]:
        return self.active.model.bundle.manifest.classes


@dataclass(frozen=True, slots=True)
class Admitted:
    refused: Literal["full", "repeated", "sampled"] | None
    """Why nothing was stored."""
    audit_missed: Literal["daily_limit", "full"] | None
