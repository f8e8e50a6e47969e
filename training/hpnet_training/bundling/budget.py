"""The default budget: the smallest that costs no meaningful accuracy or coverage."""

from collections.abc import Sequence

from hpnet.certificate import DEPENDABLE, ROUND_TARGETS
from hpnet.policy.intent import Intent
from hpnet.policy.records import Records
from hpnet.policy.resolving import Routed
from hpnet_training.figures import aurc, max_softmax

MOST_ACCURACY_LOST = 0.003
MOST_COVERAGE_LOST = 0.01
MOST_LEAD_LOST = 0.2
"""Of the lead in AURC over max-softmax. It guards the stricter targets that an admin may set."""
_BUDGETS = [step / 20 for step in range(19, 0, -1)]


def default_budget(intent: Intent, validation: Records, size: int, costs: Sequence[float]) -> float:
    """Reads validation records only. Coverage is at the target, or at the strictest in reach."""
    full = Routed(intent.updated(Intent(budget=1)), validation, size, costs)
    wanted = intent.target_error or full.policy(full.plain_threshold(), False, None).expected_error
    targets = [intent.target_error] if intent.target_error else []
    targets += [target for target in ROUND_TARGETS if target > (wanted or 0)]
    target = next((each for each in targets if full.plan(each).chance >= DEPENDABLE), None)
    if target is None:
        return 1.0  # too few images to tell what routing would cost
    coverage, error = full.plan(target).coverage, full.wrong.mean()
    area = aurc(full.hardness, full.wrong)
    lead = max(aurc(*max_softmax(validation)) - area, 0)
    chosen = 1.0
    for budget in (each for each in _BUDGETS if each >= costs[0]):
        routed = Routed(intent.updated(Intent(budget=budget)), validation, size, costs)
        if (
            routed.wrong.mean() > error + MOST_ACCURACY_LOST
            or aurc(routed.hardness, routed.wrong) > 1.002 * area + MOST_LEAD_LOST * lead
            or routed.plan(target).coverage < coverage - MOST_COVERAGE_LOST
        ):
            break
        chosen = budget
    return chosen
