"""What a model can be expected to certify, and the smallest budget that costs little of it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from hpnet.arrays import Bools, Floats
from hpnet.certificate import BELOW_ONE, DELTA, ROUND_TARGETS, Risk
from hpnet.policy.intent import DEFAULT
from hpnet.policy.promises import Promise
from hpnet.policy.ranking import Ranking, blame
from hpnet.policy.records import Answered, Records
from hpnet.policy.routing import choose, price_for
from hpnet_training.bundling.aurc import aurc
from hpnet_training.config import Config

MOST_LOST = 0.01
"""The coverage that a quicker chain or precision may cost."""
ROUTING_LOST = 0.005
"""Less, because coverage falls steeply below some budget, and validation is unsure which."""
AURC_GAINED = 0.001
"""This guards the stricter targets of a later day."""
THOROUGH_AURC_GAINED, THOROUGH_BUDGET = 0.0002, 0.35
"""`--thorough` gives up less. Its last route is so costly that only the hardest few get it."""
_BUDGETS = np.arange(99, 0, -1) / 100


def expected_coverage(scores: Floats, risks: Sequence[Risk], size: int) -> float:
    """The largest share at which `size` calibration images, with these errors, would just pass.

    Unlike a rehearsal it draws nothing at random, so it can tell close models apart.
    """
    order = np.argsort(scores, kind="stable")[: (scores <= BELOW_ONE).sum()]
    passing = np.ones(len(order), bool)
    for risk in risks:
        among = np.zeros(len(scores))
        among[risk.among] = 1
        images = among.sum() if risk.with_rejected else among[order].cumsum()
        spread = np.sqrt(risk.rate * (1 - risk.rate) * images * len(scores) / size)
        allowed = risk.rate * images + ndtri(DELTA) * spread
        passing &= (images > 0) & (risk.wrong[order].cumsum() <= allowed)
    return float((np.flatnonzero(passing) + 1).max(initial=0) / len(scores))


@dataclass(frozen=True)
class Planner:
    """Judges validation records by the coverage that `size` calibration images would certify."""

    config: Config
    size: int
    classes: Sequence[str] = ()

    def promises(self, records: Records) -> list[Promise]:
        """The user's, or else the strictest round target that answers as much as the goal asks."""
        intent = DEFAULT.updated(self.config.policy)
        if intent.promises:
            return intent.promises
        hardness, wrong = records.along(np.full(len(records), -1))
        share = min(1 - (intent.reject_rate or 0), np.mean(hardness <= BELOW_ONE))
        for target in ROUND_TARGETS:
            if expected_coverage(hardness, [Risk(target, wrong)], self.size) >= share:
                return [Promise("target_error", "", target)]
        return []

    def routed(self, records: Records, costs: Sequence[float], budget: float) -> Answered:
        price = price_for(max(budget, costs[0]), records.shortfall, costs)
        return records.answered(choose(records.shortfall, costs, price))

    def ranking(self, answered: Answered, promises: Sequence[Promise]) -> Ranking:
        return Ranking.fit(promises, answered, self.classes, self.size)

    def worth(
        self, records: Records, costs: Sequence[float], budget: float, promises: Sequence[Promise]
    ) -> tuple[float, float]:
        """The coverage and the AURC to expect at a budget."""
        answered = self.routed(records, costs, budget)
        hardness, ranking = answered.hardness, self.ranking(answered, promises)

        def smooth(wrong: Bools, share: NDArray[Any] | float) -> NDArray[Any]:
            # Hardness estimates the chance of an error. Half of it and half of what happened vary
            # far less from seed to seed than the few errors alone.
            return np.where(hardness <= BELOW_ONE, (share * hardness + wrong) / 2, wrong)

        risks = []
        for promise, risk in zip(ranking.promises, ranking.risks(answered), strict=True):
            share = blame(promise, answered, self.classes)[answered.answers] if promise.label else 1
            risks.append(replace(risk, wrong=smooth(risk.wrong, share)))
        coverage = expected_coverage(ranking.scores(answered), risks, self.size) if promises else 0
        return coverage, aurc(hardness, smooth(answered.wrong, 1))

    def budget(self, records: Records, costs: Sequence[float]) -> float:
        """The user's, or else the smallest that loses little against always using the costliest."""
        config, promises = self.config, self.promises(records)
        if config.policy.budget is not None or config.wraps:
            return config.policy.allowed_cost
        chosen = THOROUGH_BUDGET if config.thorough else 1.0
        gained = THOROUGH_AURC_GAINED if config.thorough else AURC_GAINED
        best, least = self.worth(records, costs, chosen, promises)
        for budget in _BUDGETS[(costs[0] <= _BUDGETS) & (chosen > _BUDGETS)].tolist():
            coverage, area = self.worth(records, costs, budget, promises)
            # Where nothing can be certified, there is no telling what routing would cost.
            if not coverage or coverage < best - ROUTING_LOST or area > least + gained:
                break
            chosen = budget
        return chosen
