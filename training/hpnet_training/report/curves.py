"""How well hardness tells wrong answers from right ones: risk against coverage, and histograms."""

import numpy as np
from scipy.special import logit

from hpnet.arrays import Bools, Floats, Numbers
from hpnet.certificate import tally
from hpnet.policy.promises import percent
from hpnet_training.bundling.aurc import max_softmax
from hpnet_training.evaluation.evaluate import Evaluation
from hpnet_training.report.charts import Axis, Chart, Line, Rule
from hpnet_training.report.outcomes import Outcomes

_POINTS = 400
_BINS = 36
_EDGE = 1e-4
"""The histograms' axis is in log-odds, which has no place for 0 and 1."""
_TICKS = (0.001, 0.01, 0.1, 0.5, 0.9, 0.99, 0.999)


def risk(score: Floats, wrong: Bools, thresholds: Floats) -> tuple[Numbers, Numbers]:
    """Coverage and error at each threshold. Each must accept an image."""
    accepted, errors = tally(score, wrong, thresholds)
    return accepted / len(score), errors / accepted


def _line(name: str, style: str, score: Floats, wrong: Bools) -> tuple[Line, float]:
    """A risk curve, and its highest error once past the first images, where one error is 100%."""
    ranks = np.linspace(0, len(score) - 1, _POINTS).round().astype(int)
    coverage, error = risk(score, wrong, np.unique(np.sort(score)[ranks]))
    line = Line(name, style, np.append(0, coverage), np.append(error[0], error))
    return line, float(error[coverage >= 0.2].max())


def risk_chart(evaluation: Evaluation, outcomes: Outcomes) -> Chart:
    records, policy = evaluation.records, evaluation.policy
    doubt, own_wrong = max_softmax(records)
    baseline, baseline_top = _line("Max-softmax", "baseline", doubt, own_wrong)
    ours, top = _line("This bundle", "ours", outcomes.hardness, outcomes.wrong)
    kept = outcomes.accepted
    point = (float(kept.mean()), float(outcomes.wrong[kept].mean())) if kept.any() else None
    target = policy.intent.target_error
    highest = max(top, baseline_top, 1.1 * (target or 0), point[1] if point else 0, 0.01)
    return Chart(
        x=Axis.spanning("Coverage", 0, 1),
        y=Axis.spanning("Error among accepted images", 0, min(highest, 1)),
        lines=[baseline, ours],
        point=point,
        level=Rule(f"target {percent(target)}", target) if target else None,
    )


def histograms(outcomes: Outcomes, threshold: float) -> dict[str, Chart]:
    """Of right and of wrong answers, on the same bins. The threshold is the edge of a bin."""
    odds = logit(outcomes.hardness.astype(float).clip(_EDGE, 1 - _EDGE))
    cut = float(logit(np.clip(threshold, _EDGE, 1 - _EDGE)))
    low, high = min(odds.min(), cut, logit(0.09)), max(odds.max(), cut, logit(0.6))
    width = (high - low) / _BINS
    bins = np.ceil((odds - cut) / width).astype(int)
    # Clipping must not carry an image across the threshold.
    bins = np.where(outcomes.accepted, bins.clip(max=0), bins.clip(min=1))
    first = min(int(bins.min()) - 1, int(np.floor((low - cut) / width)))
    last = max(int(bins.max()), int(np.ceil((high - cut) / width)))
    edges = cut + width * np.arange(first, last + 1)
    ticks = [(logit(t), f"{t:g}") for t in _TICKS if edges[0] <= logit(t) <= edges[-1]]
    across = Axis("Hardness (log-odds scale)", edges[0], edges[-1], ticks)

    def chart(title: str, rows: Bools) -> Chart:
        counts = np.bincount(bins[rows] - first - 1, minlength=last - first)
        return Chart(
            x=across,
            y=Axis.spanning(f"{title} ({rows.sum():,})", 0, counts.max(), counts=True),
            bars=[(edges[i], edges[i + 1], int(counts[i])) for i in np.flatnonzero(counts)],
            upright=Rule(f"threshold {threshold:.3g}", cut),
        )

    return {
        "right": chart("Right answers", ~outcomes.wrong),
        "wrong": chart("Wrong answers", outcomes.wrong),
    }
