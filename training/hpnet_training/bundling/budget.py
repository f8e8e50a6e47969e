"""What a model can be expected to certify, and the smallest budget that costs little of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from hpnet.arrays import Bools, Floats
from hpnet.certificate import BELOW_ONE, DELTA, ROUND_TARGETS
from hpnet.policy.intent import DEFAULT
from hpnet.policy.records import Records
from hpnet.policy.routing import choose, price_for
from hpnet_training.config import Config
from hpnet_training.figures import aurc

MOST_LOST = 0.01
"""The coverage that speed may cost."""
AURC_A_POINT = 0.1
"""For each point of that, AURC may grow by this. It guards the stricter targets of a later day."""
THOROUGH_LOST, THOROUGH_BUDGET = 0.002, 0.35
"""`--thorough` gives up less. Its last route is so costly that only the hardest few get it."""
_BUDGETS = np.arange(99, 0, -1) / 100


def expected_coverage(hardness: Floats, errors: NDArray[Any], size: int, target: float) -> float:
    """The largest share at which `size` calibration images, with these errors, would just pass.

    Unlike a rehearsal it draws nothing at random, so it can tell close models apart.
    """
    order = np.argsort(hardness, kind="stable")[: (hardness <= BELOW_ONE).sum()]
    accepted = np.arange(1, len(order) + 1)
    shares = accepted / len(hardness)
    allowed = target + ndtri(DELTA) * np.sqrt(target * (1 - target) / (shares * size))
    return float(shares[errors[order].cumsum() / accepted <= allowed].max(initial=0))


@dataclass(frozen=True)
class Planner:
    """Judges validation records by the coverage that `size` calibration images would certify."""

    config: Config
    size: int

    def target(self, records: Records) -> float | None:
        """The user's, or else the strictest round one that answers as much as the goal asks."""
        intent = DEFAULT.updated(self.config.policy)
        if intent.target_error:
            return intent.target_error
        hardness, wrong = records.along(np.full(len(records), -1))
        share = min(1 - (intent.reject_rate or 0), np.mean(hardness <= BELOW_ONE))
        coverages = ((t, expected_coverage(hardness, wrong, self.size, t)) for t in ROUND_TARGETS)
        return next((target for target, coverage in coverages if coverage >= share), None)

    def routed(
        self, records: Records, costs: Sequence[float], budget: float
    ) -> tuple[Floats, Bools]:
        price = price_for(max(budget, costs[0]), records.shortfall, costs)
        return records.along(choose(records.shortfall, costs, price))

    def worth(
        self, records: Records, costs: Sequence[float], budget: float, target: float | None
    ) -> tuple[float, float]:
        """The coverage and the AURC to expect at a budget."""
        hardness, wrong = self.routed(records, costs, budget)
        # Hardness estimates the chance of an error. Half of it and half of what happened vary far
        # less from seed to seed than the few errors alone.
        errors = np.where(hardness <= BELOW_ONE, (hardness + wrong) / 2, wrong)
        coverage = expected_coverage(hardness, errors, self.size, target) if target else 0
        return coverage, aurc(hardness, errors)

    def budget(self, records: Records, costs: Sequence[float]) -> float:
        """The user's, or else the smallest that loses little against always using the costliest."""
        config, target = self.config, self.target(records)
        if config.policy.budget is not None or config.wraps:
            return config.policy.allowed_cost
        chosen, lost = (THOROUGH_BUDGET, THOROUGH_LOST) if config.thorough else (1.0, MOST_LOST)
        best, least = self.worth(records, costs, chosen, target)
        for budget in _BUDGETS[(costs[0] <= _BUDGETS) & (chosen > _BUDGETS)].tolist():
            coverage, area = self.worth(records, costs, budget, target)
            # Where nothing can be certified, there is no telling what routing would cost.
            if not coverage or coverage < best - lost or area > least + AURC_A_POINT * lost:
                break
            chosen = budget
        return chosen
