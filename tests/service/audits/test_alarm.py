import itertools

import numpy as np
import pytest

from hpnet_service.audits import alarm


def test_the_bet_is_fair_when_each_error_is_at_its_own_bound():
    bounds = np.array([0.02, 0.5, 0.001, 0.9, 0.1, 1.0])
    mean = 0
    for wrong in map(np.array, itertools.product([False, True], repeat=len(bounds))):
        chance = np.where(wrong, bounds, 1 - bounds).prod()
        mean += chance * np.exp(alarm.evidence(wrong, bounds)[-1])
    assert mean == pytest.approx(1)


def test_false_alarms_stay_under_five_percent_with_the_error_right_at_its_bound():
    random, bounds = np.random.default_rng(0), np.full(5000, 0.02)
    fired = [alarm.fires_at(random.random(5000) < 0.02, bounds) for _ in range(300)]
    assert np.mean([at is not None for at in fired]) <= 0.05


def test_the_alarm_is_still_quick_after_ten_thousand_healthy_audits():
    random, errors = np.random.default_rng(1), np.repeat([0.01, 0.06], [10_000, 2000])
    bounds = np.full(len(errors), 0.02)
    fired = [alarm.fires_at(random.random(len(errors)) < errors, bounds) for _ in range(50)]
    assert min(fired) > 10_000
    assert np.median(fired) < 10_600


def test_no_promise_and_no_audits_raise_no_alarm():
    assert alarm.fires_at(np.ones(1000, bool), np.ones(1000)) is None
    assert alarm.fires_at(np.zeros(0, bool), np.zeros(0)) is None


def test_the_interval_holds_at_every_look():
    random, looks, missed = np.random.default_rng(2), range(10, 1001, 30), 0
    for _ in range(100):
        wrong = (random.random(1000) < 0.05).cumsum()
        bounds = [alarm.interval(int(wrong[n - 1]), 0, n) for n in looks]
        missed += any(not lower <= 0.05 <= upper for lower, upper in bounds)
    assert missed <= 5
    assert bounds[-1][1] - bounds[-1][0] < 0.06
    assert alarm.interval(0, 0, 0) == alarm.interval(0, 50, 50) == (0, 1)


@pytest.mark.parametrize("bound", [0.01, 0.05])
def test_the_stated_delay_is_near_the_simulated_one(bound):
    random, stated = np.random.default_rng(0), alarm.audits_to_fire(bound, 2)
    bounds = np.full(int(6 * stated), bound)
    delays = [alarm.fires_at(random.random(len(bounds)) < 2 * bound, bounds, 2) for _ in range(30)]
    assert np.median(delays) == pytest.approx(stated, rel=0.3)
