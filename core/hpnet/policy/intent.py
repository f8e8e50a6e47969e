"""What a person asks of a model, before it is resolved to a threshold."""

import re
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Annotated, Any, Self, get_args

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    model_validator,
)

from hpnet.errors import PolicyError
from hpnet.policy.promises import Kind, Promise, class_name

PROMISES: tuple[Kind, ...] = get_args(Kind)
PLAIN_GOALS = ("reject_rate", "threshold")
GOALS = (*PROMISES, *PLAIN_GOALS)
STRICTEST_TARGET = 1e-7
"""Certifying even this takes 30 million images."""
OFF = 1.0
"""Written as "off". A promise that allows everything withdraws the one that it replaces."""

ClassRates = Mapping[str, float | str] | Sequence[str] | str | None
"""As a caller gives them: `{"defect": "1%"}`, or text such as `defect=1%,scratch=2%`."""
Parts = dict[tuple[str, str], float]
"""Each value of an intent, by its field and its class, which is empty where there is none."""

_ADVICE = "give a fraction such as 0.02, or 2%"
# A class's name may hold commas and equals signs, so only a comma after a rate ends a pair.
_PAIR = re.compile(r"(.+?=\s*(?:[\d.]+\s*%?|off)\s*(?=,)|.+),?", re.DOTALL)


def _fraction(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError(_ADVICE)
    if isinstance(value, str) and value.strip().endswith("%"):
        try:
            return float(Decimal(value.strip()[:-1]) / 100)  # exact, which floats are not
        except ArithmeticError:
            raise ValueError(_ADVICE) from None
    return value


def _limit(value: object, as_rate: ValidatorFunctionWrapHandler) -> float:
    if value == "off":
        return OFF
    rate: float = as_rate(value)
    if rate in (0, 1):
        raise ValueError("a promised rate lies between 0 and 1: for one percent, give 0.01 or 1%")
    if rate < STRICTEST_TARGET:
        raise ValueError(f"a rate below {STRICTEST_TARGET:g} can't be certified")
    return rate


def _by_class(value: object) -> object:
    if isinstance(value, Mapping):
        pairs = list(value.items())
    elif isinstance(value, str | list | tuple):
        texts = [value] if isinstance(value, str) else value
        found = (pair for text in texts for pair in _PAIR.findall(str(text).strip()) or [""])
        pairs = [(name, rate.strip()) for name, _, rate in (p.rpartition("=") for p in found)]
    else:
        return value
    rates: dict[str, object] = {}
    for name, rate in pairs:
        if not (label := class_name(str(name))):
            raise ValueError("give a class and a rate, such as defect=1%")
        if rates.setdefault(label, rate) != rate:
            raise ValueError(f"give one rate for {label!r}")
    return dict(sorted(rates.items())) or None


Rate = Annotated[float, Field(ge=0, le=1, allow_inf_nan=False), BeforeValidator(_fraction)]
"""A fraction from 0 to 1; "2%" is understood too."""
Limit = Annotated[
    Rate, WrapValidator(_limit), PlainSerializer(lambda rate: "off" if rate == OFF else rate)
]
ByClass = Annotated[dict[str, Limit] | None, BeforeValidator(_by_class)]


class Intent(BaseModel):
    """A goal, a budget, or both. Applied to another, it leaves alone what it doesn't name.

    A goal is a reject rate, a threshold, or any number of promises. `"off"` withdraws a promise.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    target_error: Limit | None = Field(None, description="Certify at most this error.")
    max_miss: ByClass = Field(
        None, description="By class: the share of its images that may be accepted as another."
    )
    max_wrong: ByClass = Field(
        None, description="By class: the share of its accepted answers that may be wrong."
    )
    reject_rate: Rate | None = Field(None, description="Reject about this share of images.")
    threshold: Rate | None = Field(None, description="Reject where hardness exceeds this.")
    budget: Rate | None = Field(
        None, description="Mean classifier cost, as a fraction of always using the costliest."
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len(self.goals) > 1 and set(self.goals) & set(PLAIN_GOALS):
            raise ValueError(f"give only one of {self.goals[0]} and {self.goals[-1]}")
        if self.reject_rate == 1:
            raise ValueError("reject_rate lies below 1: for one percent, give 0.01 or 1%")
        return self

    def __hash__(self) -> int:
        return hash(tuple(self.parts.items()))

    @property
    def parts(self) -> Parts:
        given = ((n, v if isinstance(v, dict) else {"": v}) for n, v in self if v is not None)
        return {(name, label): value for name, each in given for label, value in each.items()}

    @property
    def promises(self) -> list[Promise]:
        parts = self.parts.items()
        return [Promise(k, c, r) for k in PROMISES for (n, c), r in parts if n == k and r != OFF]

    @property
    def goals(self) -> list[str]:
        plain = [name for name in PLAIN_GOALS if getattr(self, name) is not None]
        return [*dict.fromkeys(promise.kind for promise in self.promises), *plain]

    @property
    def allowed_cost(self) -> float:
        return 1.0 if self.budget is None else self.budget

    @classmethod
    def of(cls, parts: Parts) -> Self:
        values: dict[str, Any] = {}
        for (name, label), value in parts.items():
            given = "off" if name in PROMISES and value == OFF else value
            values[name] = values.get(name, {}) | {label: given} if label else given
        return cls.model_validate(values)

    @classmethod
    def parse(cls, **values: float | ClassRates) -> Self:
        """Build from a person's arguments, raising `PolicyError` for a mistake."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            first = error.errors()[0]
            where = " of ".join(map(str, first["loc"]))
            message = first["msg"].removeprefix("Value error, ")
            advice = "" if first["type"] == "value_error" else f"; {_ADVICE}"
            given = f"{where} {first['input']!r}: " if where else ""
            raise PolicyError(given + message + advice) from None

    def without(self, change: "Intent") -> "Intent":
        """What the change leaves. Promises add up, and any other goal stands alone."""
        replaced = PLAIN_GOALS if change.promises else GOALS if change.goals else ()
        left = {key: value for key, value in self.parts.items() if key not in change.parts}
        return Intent.of({key: value for key, value in left.items() if key[0] not in replaced})

    def updated(self, change: "Intent") -> "Intent":
        parts = self.without(change).parts | change.parts
        return Intent.of({k: v for k, v in parts.items() if k[0] not in PROMISES or v != OFF})


DEFAULT = Intent(reject_rate=0.1, budget=1)
