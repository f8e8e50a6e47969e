"""What each route is used for and costs, and what other budgets would give."""

from dataclasses import dataclass

import numpy as np

from hpnet.arrays import Bools, Floats
from hpnet.bundle.manifest import Route
from hpnet.certificate import BELOW_ONE
from hpnet.policy.promises import percent
from hpnet.policy.routing import choose, price_for, visits
from hpnet_training.evaluation.evaluate import Evaluation
from hpnet_training.report.charts import Axis, Chart, Line
from hpnet_training.report.curves import risk
from hpnet_training.report.outcomes import Outcomes, Share


@dataclass(frozen=True)
class RouteRow:
    route: Route
    chosen: Share
    """As if nothing were rejected, which is what a budget counts."""
    runs: Share
    answers: Share
    error: Share


def rows(evaluation: Evaluation, outcomes: Outcomes) -> list[RouteRow]:
    found, costs = [], evaluation.model.bundle.manifest.costs
    visited = visits(evaluation.records.shortfall, costs, evaluation.policy.price)
    for index, route in enumerate(evaluation.model.bundle.manifest.routes):
        chosen = visited[:, index]
        answered = outcomes.fate((outcomes.routes == index) & outcomes.accepted)
        runs = Share.of(chosen & ~outcomes.stopped)
        found.append(RouteRow(route, Share.of(chosen), runs, answered.images, answered.wrong))
    return found


def coverage_at(error: float, hardness: Floats, wrong: Bools) -> float:
    """The most that any threshold below 1 accepts with at most this error."""
    coverage, errors = risk(hardness, wrong, np.unique(hardness[hardness <= BELOW_ONE]))
    return float(coverage[errors <= error].max(initial=0))


def budgets(evaluation: Evaluation, outcomes: Outcomes) -> list[Chart]:
    """Accuracy, and coverage at equal error, against budget."""
    records, model, intent = evaluation.records, evaluation.model, evaluation.policy.intent
    costs = model.bundle.manifest.costs
    error = intent.target_error or outcomes.fate(outcomes.accepted).wrong.rate
    steps = sorted({*np.linspace(costs[0], 1, 21).tolist(), intent.allowed_cost})
    accuracy, coverage = [], []
    for budget in steps:
        # As in serving, the price of a budget comes from the bundle's validation records.
        price = price_for(budget, model.evidence.validation.shortfall, costs)
        hardness, wrong = records.along(choose(records.shortfall, costs, price))
        accuracy.append(1 - float(wrong.mean()))
        coverage.append(coverage_at(error, hardness, wrong))
    series = {"Accuracy": accuracy, f"Coverage at {percent(error)} error": coverage}
    return [
        Chart(
            x=Axis.spanning("Budget", 0, 1),
            y=Axis.spanning(title, max(min(values) - 0.005, 0), min(max(values) + 0.002, 1)),
            lines=[Line(title, "ours", steps, values)],
            point=(intent.allowed_cost, values[steps.index(intent.allowed_cost)]),
        )
        for title, values in series.items()
    ]
