"""Whether INT8 and FP16 may be served: they must cost the whole cascade no clear coverage."""

from collections.abc import Callable, Sequence

import numpy as np

from hpnet.bundle.manifest import Precision
from hpnet.policy.records import Answered, Records
from hpnet_training.bundling.budget import MOST_LOST, Planner, expected_coverage
from hpnet_training.networks.backbones import NAMES, Backbone, Features, likeness
from hpnet_training.progress import say

_RESAMPLES = 200


def coverage_lost(
    lower: Records, exact: Records, costs: Sequence[float], planner: Planner
) -> float:
    """The coverage that a lower precision loses on the same images, or 0 if that may be chance."""
    if not (promises := planner.promises(exact)):
        return 0
    budget = planner.budget(exact, costs)
    both = [planner.routed(records, costs, budget) for records in (exact, lower)]
    resamples = np.random.default_rng(0).integers(len(exact), size=(_RESAMPLES, len(exact)))
    ranking = planner.ranking(both[0], promises)

    def coverage(answered: Answered) -> float:
        return expected_coverage(ranking.scores(answered), ranking.risks(answered), planner.size)

    kept, got = (np.array([coverage(each[rows]) for rows in resamples]) for each in both)
    return float(np.mean(kept - got)) if np.quantile(kept - got, 0.05) > 0 else 0


def vetted(
    backbones: Sequence[Backbone],
    features: Sequence[Features],
    records: Callable[[Precision], Records],
    costs: Sequence[float],
    planner: Planner,
) -> list[Backbone] | None:
    """None if every graph may stay. Else the backbones without the likeliest culprit."""
    for precision, name in NAMES.items():
        alike = {
            index: likeness(each[precision], each["float32"])
            for index, each in enumerate(features)
            if precision in backbones[index].graphs
        }
        if not alike:
            continue
        worst = min(alike, key=alike.__getitem__)
        if not alike[worst]:
            fault = "overflows"
        elif (
            lost := coverage_lost(records(precision), records("float32"), costs, planner)
        ) > MOST_LOST:
            fault = f"costs {100 * lost:.1f} points of coverage"
        else:
            continue
        say(f"{backbones[worst].name} stays in float32: {name} {fault}.")
        return [each.without(precision) if i == worst else each for i, each in enumerate(backbones)]
    return None
