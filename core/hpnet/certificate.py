"""The guarantee: with 95% confidence, at most the target share of accepted images is wrong.

The method is Learn then Test (Angelopoulos et al., 2021) with a fixed sequence. Thresholds get an
exact binomial test each, from strict to lenient, until one fails. The sequence is planned on
validation images, so the calibration images see no choice that was made by looking at them.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtr, betaincinv

from hpnet.arrays import Bools, Floats, Ints

DELTA = 0.05
BELOW_ONE = float(np.nextafter(np.float32(1), np.float32(0)))
"""The most lenient derived threshold. It still rejects what failed closed with hardness 1."""

ROUND_TARGETS = [n / 1000 for n in (1, 2, 5, 10, 15, 20, 30, 40, 50, 70, 100, 150, 200, 300, 500)]
DEPENDABLE = 0.9
"""A target is within reach if this share of rehearsals certifies it."""

_STEPS = 100
_REHEARSALS = 200


@dataclass(frozen=True)
class Plan:
    sequence: Floats
    """The thresholds to test, in order."""
    chance: float
    """How often rehearsals on validation images certified a threshold."""
    expected: float
    """The threshold that they typically reached."""
    coverage: float
    """The share of images that they accepted on average, counting a failure as none."""


def images_needed(target_error: float) -> int:
    """How many accepted calibration images certify the target if none of them is wrong."""
    return math.ceil(math.log(DELTA) / math.log1p(-target_error))


def images_wanted(target_error: float) -> int:
    """Enough images to expect 20 errors at the target. Fewer certify only a low coverage."""
    return round(20 / target_error)


def lower_bound(errors: float, accepted: float, delta: float = DELTA) -> float:
    return 1 - upper_bound(accepted - errors, accepted, delta)


def upper_bound(errors: float, accepted: float, delta: float = DELTA) -> float:
    """The one-sided Clopper-Pearson bound on an error rate."""
    if errors >= accepted:
        return 1.0
    return float(betaincinv(errors + 1, accepted - errors, 1 - delta))


def cuts(hardness: Floats) -> Floats:
    """Thresholds midway between neighbouring scores, where rounding can't change a decision."""
    scores = np.unique(hardness[hardness < BELOW_ONE])
    return np.append((scores[:-1] + scores[1:]) / 2, BELOW_ONE).astype(np.float32)


def threshold_accepting(hardness: Floats, shares: NDArray[np.float64]) -> Floats:
    """For each share, the lowest cut that accepts at least that share of these images."""
    options = cuts(hardness)
    accepted = np.searchsorted(np.sort(hardness), options, side="right")
    wanted = np.ceil(shares * len(hardness) - 1e-9)
    chosen: Floats = options[np.searchsorted(accepted, wanted).clip(max=len(options) - 1)]
    return chosen


def grid(hardness: Floats) -> Floats:
    """Thresholds about a point of coverage apart, from strict to lenient."""
    return np.unique(threshold_accepting(hardness, np.arange(1, _STEPS + 1) / _STEPS))


def tally(hardness: Floats, wrong: Bools, thresholds: Floats) -> tuple[Ints, Ints]:
    """How many images each threshold accepts, and how many of those are wrong."""
    return (
        np.searchsorted(np.sort(hardness), thresholds, side="right"),
        np.searchsorted(np.sort(hardness[wrong]), thresholds, side="right"),
    )


def _passes(accepted: Ints, errors: Ints, target_error: float) -> Bools:
    passes: Bools = (accepted > 0) & (bdtr(errors, accepted, target_error) <= DELTA)
    return passes


def rehearse(accepted: Ints, errors: Ints, images: int, size: int, target_error: float) -> Ints:
    """For each rehearsal and each start, the last step that passes, or -1 if the start fails.

    The counts are those of `images` validation images. The draws are the same for every target.
    """
    cells = np.diff([errors, accepted - errors], prepend=0).astype(float)
    # A stretch without errors is partly luck, and planning on that luck starts too late.
    cells[0] += 2 * cells.sum(axis=0) / images
    weights = np.append(cells, images - accepted[-1])
    random = np.random.default_rng(0)
    draws = random.multinomial(size, random.dirichlet(weights + 1e-9, _REHEARSALS))
    drawn = draws[:, :-1].reshape(_REHEARSALS, 2, -1).cumsum(axis=2)
    passes = _passes(drawn.sum(axis=1), drawn[:, 0], target_error)

    steps = np.arange(len(accepted))
    failures = np.where(passes, len(accepted), steps)
    reached: Ints = np.minimum.accumulate(failures[:, ::-1], axis=1)[:, ::-1] - 1
    return np.where(passes, reached, -1)


def plan(hardness: Floats, wrong: Bools, size: int, target_error: float) -> Plan:
    """Plan the tests for `size` calibration images, from validation images.

    A start that is too strict has too few images to pass, and a lenient one too many errors. So
    draw calibration sets by a Bayesian bootstrap, and start where most coverage is certified.
    """
    thresholds = grid(hardness)
    accepted, errors = tally(hardness, wrong, thresholds)
    reached = rehearse(accepted, errors, len(hardness), size, target_error)
    passes = reached >= 0
    coverage = np.where(passes, accepted[reached], 0).mean(axis=0) / len(hardness)
    chance = passes.mean(axis=0)
    worth = coverage + chance  # failing outright costs the user more than the run's coverage
    if not worth.any():
        scale = size / len(hardness)
        bounds = [upper_bound(e * scale, a * scale) for a, e in zip(accepted, errors, strict=True)]
        start = int(np.argmin(bounds))
        return Plan(thresholds[start:], 0.0, float(thresholds[start]), 0.0)
    start = int(worth.argmax())
    typical = int(np.median(reached[passes[:, start], start]))
    return Plan(
        thresholds[start:], float(chance[start]), float(thresholds[typical]), float(coverage[start])
    )


def certify(hardness: Floats, wrong: Bools, sequence: Floats, target_error: float) -> float | None:
    """The last threshold before the first that fails on the calibration images, if any."""
    passed = int(np.cumprod(_passes(*tally(hardness, wrong, sequence), target_error)).sum())
    return float(sequence[passed - 1]) if passed else None
