"""The three kinds of promise: what each says, and which images it counts."""

import difflib
import shlex
import sys
import unicodedata
from collections.abc import Iterable, Sequence
from decimal import ROUND_CEILING, Context
from typing import Literal, NamedTuple

from hpnet.certificate import Risk
from hpnet.errors import PolicyError
from hpnet.policy.records import UNANSWERED, UNLABELLED, Answered

Kind = Literal["target_error", "max_miss", "max_wrong"]

_BROKEN_BY = {
    "target_error": "the accepted images are wrong",
    "max_miss": 'the images that truly are "{}" are accepted as something else',
    "max_wrong": 'the accepted answers "{}" are wrong',
}


def percent(rate: float) -> str:
    return f"{100 * rate:.3g}%"


def class_name(text: str) -> str:
    """One spelling and one string for each class. macOS stores accents as separate characters."""
    return sys.intern(unicodedata.normalize("NFC", " ".join(text.split())))


class Promise(NamedTuple):
    kind: Kind
    label: str
    """Empty for the target error, which is about all classes."""
    rate: float

    def __str__(self) -> str:
        # Rounded down, the words would promise more than was shown.
        rate = float(Context(prec=3, rounding=ROUND_CEILING).create_decimal(str(self.rate)))
        return f"at most {percent(rate)} of {_BROKEN_BY[self.kind].format(self.label)}"

    @property
    def flag(self) -> str:
        value = f"{self.label}={100 * self.rate:g}%" if self.label else f"{100 * self.rate:g}%"
        return f"--{self.kind.replace('_', '-')} {shlex.quote(value)}"

    def risk(self, answered: Answered, classes: Sequence[str]) -> Risk:
        if self.kind == "target_error":
            return Risk(self.rate, answered.wrong)
        index = classes.index(self.label)
        given, truly = answered.answers == index, answered.labels == index
        if self.kind == "max_wrong":
            given |= (answered.answers == UNANSWERED) & ~truly
            return Risk(self.rate, given & ~truly, given)
        # People skip the hard images, so the misses may be among those that have no label.
        suspects = ~given & (answered.labels == UNLABELLED)
        return Risk(self.rate, truly & ~given, truly, with_rejected=True, suspects=suspects)


def check_classes(promises: Iterable[Promise], classes: Sequence[str]) -> None:
    for promise in promises:
        if promise.label and promise.label not in classes:
            folded = {name.casefold(): name for name in classes}
            near = [folded[n] for n in difflib.get_close_matches(promise.label.casefold(), folded)]
            names = ", ".join(map(repr, near or classes[:10]))
            advice = f"Did you mean {names}?" if near else f"Its classes include {names}."
            raise PolicyError(
                f"{promise.kind} names {promise.label!r}, which is no class of the model. {advice}"
            )
