"""When a new model may be tested on the calibration draws, and when it replaces the served one.

Every test reads the same draws again, so together they share one budget of confidence. A model is
only tested if validation images say that it will pass and answer more, which costs nothing.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hpnet.certificate import DELTA, DRAWS, Rehearsal
from hpnet.policy import resolving
from hpnet.policy.intent import Intent
from hpnet.policy.records import Evidence, Records
from hpnet.policy.resolving import Policy, Routed

LEAST_GAIN = 0.01
"""In coverage. Less isn't worth a share of the confidence."""
_ERRORS_FOR_A_CURVE = 25
_GROWTHS = (1.15, 1.3, 1.5, 2)
"""Further ahead a forecast is far too gloomy, since the model gets better meanwhile."""


def delta_of(number: int) -> float:
    """The chance of a false certificate that a test may have. From 1 on, they add up to `DELTA`."""
    return DELTA * 2 / ((number + 1) * (number + 2))


def fewest_draws(intent: Intent, number: int) -> int:
    """Enough to pass if nearly all are accepted, and none of those is an error."""
    strictest = min(promise.rate for promise in intent.promises)
    return math.ceil(1.2 * math.log(delta_of(number)) / math.log1p(-strictest))


@dataclass(frozen=True, kw_only=True)
class Attempt:
    number: int
    """1 for the first test on these draws."""
    intent: Intent
    classes: tuple[str, ...]
    costs: Sequence[float]
    validation: Records
    to_beat: float
    """The coverage that is served."""

    @property
    def rehearsal(self) -> Rehearsal:
        errors = np.sum(self.validation.answers[:, -1] != self.validation.labels)
        return "scaled" if errors < _ERRORS_FOR_A_CURVE else "smooth"

    def evidence(self, validation: Records, calibration: Records) -> Evidence:
        draw, delta = DRAWS[self.rehearsal], delta_of(self.number)
        return Evidence(validation, calibration, draw, self.classes, delta)

    def draws_missing(self, draws: int) -> int | None:
        """0 if the test is worth taking now. None if a better model will help sooner."""
        sizes = (math.ceil(draws * growth) for growth in (1, *_GROWTHS))
        return next((size - draws for size in sizes if self.is_promising(size)), None)

    def is_promising(self, draws: int) -> bool:
        unread = self.validation[np.zeros(draws, np.int64)]  # a preview only counts them
        likely = resolving.preview(self.intent, self.evidence(self.validation, unread), self.costs)
        return likely.certified and 1 - likely.expected_reject_rate >= self.to_beat + LEAST_GAIN

    def test(self, calibration: Records) -> Policy | None:
        """The model's policy, if it is certified and should answer more than the served one."""
        routed = Routed(self.intent, self.evidence(self.validation, calibration), self.costs)
        if (cut := routed.certify(routed.route(calibration))) is None:
            return None
        policy = routed.policy(cut, True, self.intent.target_error)
        return policy if 1 - policy.expected_reject_rate > self.to_beat else None
