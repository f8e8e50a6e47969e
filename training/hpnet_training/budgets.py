"""The default budget: the smallest that costs no meaningful accuracy or coverage."""

from collections.abc import Sequence

from hpnet.certificate import DEPENDABLE, ROUND_TARGETS
from hpnet.intent import Change, Intent
from hpnet.policy import Routed
from hpnet.records import Evidence

MOST_ACCURACY_LOST = 0.003
MOST_COVERAGE_LOST = 0.01
_BUDGETS = [step / 20 for step in range(19, 0, -1)]


def default_budget(intent: Intent, evidence: Evidence, costs: Sequence[float]) -> float:
    """Reads validation records only. Coverage is at the target, or at the strictest in reach."""
    full = Routed(intent.updated(Change(budget=1)), evidence, costs)
    wanted = intent.target_error or full.policy(full.plain_threshold(), False, None).expected_error
    targets = [intent.target_error] if intent.target_error else []
    targets += [target for target in ROUND_TARGETS if target > (wanted or 0)]
    target = next((each for each in targets if full.plan(each).chance >= DEPENDABLE), None)
    if target is None:
        return 1.0  # too few images to tell what routing would cost
    coverage, error = full.plan(target).coverage, full.wrong.mean()
    chosen = 1.0
    for budget in (each for each in _BUDGETS if each >= costs[0]):
        routed = Routed(intent.updated(Change(budget=budget)), evidence, costs)
        if routed.wrong.mean() > error + MOST_ACCURACY_LOST:
            break
        if routed.plan(target).coverage < coverage - MOST_COVERAGE_LOST:
            break
        chosen = budget
    return chosen
