import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binom, binomtest

from hpnet import certificate
from hpnet.certificate import BELOW_ONE, Risk, images_needed, upper_bound

TARGET = 0.05
SMOOTH = np.linspace(0, 0.999, 1000, dtype=np.float32)
TIED = np.array([0, 0.25, 0.5, 0.75, 1], np.float32)
# Equally likely scores, and the chance of an error at each: so the true risk is known exactly.
WORLDS = {
    "smooth": (SMOOTH, 0.4 * SMOOTH**3),
    "heavy ties": (TIED, np.array([0.005, 0.02, 0.13, 0.3, 0.9])),
    "confidently wrong": (SMOOTH, np.where(SMOOTH < 0.03, 0.3, 0.4 * SMOOTH**6)),
    "a bump": (SMOOTH, np.where(abs(SMOOTH - 0.6) < 0.05, 0.55, 0.005)),
}


def plan(hardness, wrong, size, target):
    return certificate.plan(hardness, [Risk(target, wrong)], size)


def certify(hardness, wrong, sequence, target):
    return certificate.certify(hardness, [Risk(target, wrong)], sequence)


def simulate(scores, chances, plans=10, draws=200, size=1000):
    """The true risk and coverage of each certified threshold; zeros where none was certified."""
    random = np.random.default_rng(0)

    def sample():
        rows = random.integers(len(scores), size=size)
        return scores[rows], random.random(size) < chances[rows]

    outcomes = np.zeros((plans, draws, 2))
    for each in outcomes:
        sequence = plan(*sample(), size, TARGET).sequence
        for outcome in each:
            if (threshold := certify(*sample(), sequence, TARGET)) is not None:
                outcome[:] = chances[scores <= threshold].mean(), (scores <= threshold).mean()
    return outcomes.reshape(-1, 2).T


@pytest.mark.parametrize("world", WORLDS)
def test_the_guarantee_fails_in_at_most_5_percent_of_calibration_draws(world):
    risks, coverages = simulate(*WORLDS[world])
    assert (risks > TARGET).mean() <= 0.05
    assert coverages.mean() > 0.35  # refusing everything would pass too


def test_the_worst_case_spends_the_5_percent_and_no_more():
    """Every threshold is just too lenient, so each certificate is a failure."""
    risks, _ = simulate(SMOOTH, np.full(1000, TARGET + 1e-6))
    assert 0.02 < (risks > TARGET).mean() <= 0.05


def test_testing_stops_at_the_first_failure_though_a_later_threshold_would_pass():
    hardness = np.repeat(np.float32([0.1, 0.3, 0.5]), [100, 10, 5000])
    sequence = np.float32([0.2, 0.4, 0.6])
    assert certify(hardness, hardness == np.float32(0.3), sequence, TARGET) == sequence[0]
    assert certify(hardness, hardness == np.float32(0.3), sequence[1:], TARGET) is None
    assert certify(hardness, hardness == np.float32(0.3), sequence[2:], TARGET) == sequence[2]


@pytest.mark.parametrize(("target", "needed"), [(0.05, 59), (0.01, 299), (0.001, 2995)])
def test_images_needed_is_the_fewest_that_certify(target, needed):
    def certified(count):
        return certify(np.zeros(count, np.float32), np.zeros(count, bool), TIED[1:2], target)

    assert images_needed(target) == needed
    assert certified(needed - 1) is None
    assert certified(needed) == 0.25


@pytest.mark.parametrize(("errors", "accepted"), [(0, 10), (3, 200), (40, 1000), (5, 5)])
def test_the_upper_bound_is_clopper_pearson(errors, accepted):
    exact = binomtest(errors, accepted, alternative="less").proportion_ci(0.95).high
    assert upper_bound(errors, accepted) == pytest.approx(exact)


@pytest.mark.parametrize("risk", [0.001, 0.02, 0.3])
def test_the_upper_bound_covers_the_true_risk(risk):
    missed = [errors for errors in range(301) if upper_bound(errors, 300) < risk]
    assert binom.pmf(missed, 300, risk).sum() <= 0.05


@settings(max_examples=50, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.floats(0, 1, width=32), st.booleans()), min_size=1, max_size=30))
def test_any_scores_give_a_rising_sequence_that_stays_below_one(images):
    scores, wrong = zip(*images, strict=True)
    planned = plan(np.float32(scores), np.array(wrong), 500, 0.2)
    assert (np.diff(planned.sequence) > 0).all()
    assert 0 <= planned.sequence[0] <= planned.sequence[-1] <= BELOW_ONE < 1


def test_tied_scores_are_accepted_together():
    hardness = np.repeat(np.float32([0.25, 0.75, 1]), [6, 3, 1])
    thresholds = certificate.threshold_accepting(hardness, np.array([0.1, 0.6, 0.7, 1]))
    assert thresholds.tolist() == [0.5, 0.5, BELOW_ONE, BELOW_ONE]


def test_a_small_calibration_set_is_seldom_refused_outright():
    random, chances = np.random.default_rng(0), 0.001 + 0.5 * SMOOTH**24

    def sample(size):
        rows = random.integers(len(SMOOTH), size=size)
        return SMOOTH[rows], random.random(size) < chances[rows]

    plans = [plan(*sample(600), 400, 0.02) for _ in range(100)]
    assert sum(certify(*sample(400), each.sequence, 0.02) is None for each in plans) <= 5
