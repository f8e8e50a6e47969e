"""What a person asks of a model, before it is resolved to a threshold."""

from decimal import Decimal
from typing import Annotated, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from hpnet.errors import PolicyError

_ADVICE = "give a fraction such as 0.02, or 2%"


def _fraction(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError(_ADVICE)
    if isinstance(value, str) and value.strip().endswith("%"):
        try:
            return float(Decimal(value.strip()[:-1]) / 100)  # exact, which floats are not
        except ArithmeticError:
            raise ValueError(_ADVICE) from None
    return value


Rate = Annotated[float, Field(ge=0, le=1, allow_inf_nan=False), BeforeValidator(_fraction)]
"""A fraction from 0 to 1; "2%" is understood too."""

GOALS = ("target_error", "reject_rate", "threshold")
STRICTEST_TARGET = 1e-7
"""Certifying even this takes 30 million images."""


class Intent(BaseModel):
    """A goal, a budget, or both. Applied to another, it leaves alone what it doesn't name."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    target_error: Rate | None = Field(None, description="Certify at most this error.")
    reject_rate: Rate | None = Field(None, description="Reject about this share of images.")
    threshold: Rate | None = Field(None, description="Reject where hardness exceeds this.")
    budget: Rate | None = Field(
        None, description="Mean classifier cost, as a fraction of always using the costliest."
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len(self.goals) > 1:
            raise ValueError(f"give only one of {' and '.join(self.goals)}")
        if self.target_error in (0, 1):
            raise ValueError("target_error lies between 0 and 1: for one percent, give 0.01 or 1%")
        if self.target_error and self.target_error < STRICTEST_TARGET:
            raise ValueError(f"a target_error below {STRICTEST_TARGET:g} can't be certified")
        if self.reject_rate == 1:
            raise ValueError("reject_rate lies below 1: for one percent, give 0.01 or 1%")
        return self

    @property
    def goals(self) -> list[str]:
        return [name for name in GOALS if getattr(self, name) is not None]

    @property
    def allowed_cost(self) -> float:
        return 1.0 if self.budget is None else self.budget

    @classmethod
    def parse(cls, **values: float | str | None) -> Self:
        """Build from a person's arguments, raising `PolicyError` for a mistake."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            first = error.errors()[0]
            where = "".join(f"{name} {first['input']!r}: " for name in first["loc"])
            message = first["msg"].removeprefix("Value error, ")
            advice = "" if first["type"] == "value_error" else f"; {_ADVICE}"
            raise PolicyError(where + message + advice) from None

    def updated(self, change: "Intent") -> "Intent":
        kept = self.model_dump(include={"budget"} if change.goals else None)
        return Intent.model_validate(kept | change.model_dump(exclude_none=True))


DEFAULT = Intent(reject_rate=0.1, budget=1)
