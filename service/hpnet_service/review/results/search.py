"""Finding results by their reference."""

import sys
from typing import Annotated, Self

import sqlalchemy as sa
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from hpnet.schemas import MAX_REFERENCE, Result, Results
from hpnet_service import keys
from hpnet_service.errors import InvalidRequest, invalid
from hpnet_service.review.results.feed import PRESENT, within
from hpnet_service.storage.queue import Queue
from hpnet_service.storage.tables import results

# Old references may hold control characters, and must be erasable too.
_Text = Annotated[str, Field(max_length=MAX_REFERENCE, pattern=r"^[^\x00]*$")]
Application = Annotated[str, Field(pattern=f"^{keys.NAME}$")]
OF_APPLICATION = f"Only results of the keys with this name, or of all others with `{keys.UNNAMED}`."


class Selection(BaseModel):
    """The results that have a reference, or those whose reference has a prefix."""

    model_config = ConfigDict(extra="forbid")

    reference: _Text | None = Field(default=None, description="The whole reference.")
    prefix: _Text | None = Field(default=None, description="Its start. Nothing is a wildcard.")
    application: Application | None = Field(default=None, description=OF_APPLICATION)

    @model_validator(mode="after")
    def _one_text(self) -> Self:
        if (self.reference is None) == (self.prefix is None) or not self.text:
            raise ValueError("Give either a `reference` or a `prefix`, of at least one character")
        return self

    @classmethod
    def parse(cls, reference: str | None, prefix: str | None, application: str | None) -> Self:
        try:
            return cls(reference=reference, prefix=prefix, application=application)
        except ValidationError as error:
            raise invalid(error.errors()) from None

    @property
    def text(self) -> str:
        return self.reference or self.prefix or ""

    @property
    def condition(self) -> sa.ColumnElement[bool]:
        """A range, since LIKE has wildcards, and on SQLite ignores both case and the index."""
        last = self.reference or self.text.ljust(MAX_REFERENCE, chr(sys.maxunicode))
        return (
            (results.c.reference >= self.text)
            & (results.c.reference <= last)
            & within(self.application)
        )


def find(queue: Queue, selection: Selection, after: str, limit: int) -> Results:
    """Each result as it stands, oldest first. The cursor is the last one's id."""
    order = results.c["at", "id"]
    query = PRESENT.where(selection.condition).order_by(*order)
    with queue.database.read() as connection:
        if after:
            reached = sa.select(*order).where(results.c.id == after, within(selection.application))
            if not (place := connection.execute(reached).first()):
                raise InvalidRequest("`after` is not the cursor of a search. Leave it out.")
            query = query.where(sa.tuple_(*order) > tuple(place))
        rows = connection.execute(query.limit(limit + 1)).mappings().all()
    page = [Result(**row) for row in rows[:limit]]
    return Results(results=page, cursor=page[-1].id if page else after, more=len(rows) > limit)
