"""Days of traffic on a clock that the tests set."""

import random
import time

import numpy as np
import pytest

import toy
from hpnet.inference.model import Model
from hpnet_service.audits import alarm
from hpnet_service.audits.pace import DAY, SPANS, WEEK, Pace, Seen, Week
from reviewing import Worker, stored

LIMIT, RATE, MINUTES = 200, 0.01, DAY // 60
HOURS = np.arange(MINUTES) / 60
MIDNIGHT = 20_000 * DAY


def steady(random):
    return np.full(MINUTES, 6000)


def day_and_night(random):
    return random.poisson(6000 * (1 - 0.9 * np.cos(2 * np.pi * HOURS / 24)))


def bursts(random):
    return random.poisson(np.where(random.random(MINUTES) < 0.03, 100_000, 100))


def one_batch(random):
    return np.where(np.arange(MINUTES) // 5 == random.integers(MINUTES // 5), 100_000, 0)


def simulate(days, random, rate=RATE):
    """Each minute's chance and audits. The pace is set only once a minute, and not every 5 s."""
    images = np.concatenate([np.zeros(WEEK // 60, int), *days])
    sums, busy = np.append(0, images.cumsum()), np.append(0, (images > 0).cumsum())
    chances, audits = np.zeros(len(images)), np.zeros(len(images), int)
    for midnight in range(WEEK // 60, len(images), MINUTES):
        week, drawn = Week.of(images[midnight - WEEK // 60 : midnight]), 0
        for minute in midnight + np.flatnonzero(images[midnight : midnight + MINUTES]):
            seen = Seen(
                now=60 * minute,
                first=60 * (np.searchsorted(sums, 1) - 1),
                week=week,
                recent=tuple(sums[minute] - sums[minute - span // 60] for span in SPANS),
                last_day=sums[minute] - sums[minute - MINUTES],
                today=sums[minute] - sums[midnight],
                minutes=busy[minute] - busy[midnight],
                audits=drawn,
            )
            pace, count, before = Pace.of(seen, rate, LIMIT), images[minute], drawn
            chances[minute] = pace.chance(seen.now, count // 2)
            for luck in random.random(random.binomial(count, chances[minute])) * chances[minute]:
                drawn += drawn < min(pace.draw(luck, seen.now, count // 2).allowance, LIMIT)
            audits[minute] = drawn - before
    return (each[WEEK // 60 :].reshape(-1, MINUTES) for each in (chances, audits))


@pytest.mark.parametrize("shape", [steady, day_and_night, bursts, one_batch])
def test_from_the_second_day_images_have_the_same_chance_at_every_hour(shape):
    random = np.random.default_rng(0)
    days = np.array([shape(random) for _ in range(7)])
    chances, audits = simulate(days, random)
    assert audits.sum(axis=1).max() <= LIMIT
    assert audits[1:].sum(axis=1).mean() > 0.6 * LIMIT
    each_image = [np.repeat(chances[day], days[day] // 100) for day in range(1, 7)]
    alike = [np.mean(np.abs(each / np.median(each) - 1) < 0.25) for each in each_image]
    assert np.mean(alike) > 0.85


@pytest.mark.parametrize("shape", [steady, day_and_night, bursts])
def test_the_first_day_is_audited_to_its_end(shape):
    random = np.random.default_rng(1)
    _, audits = simulate([shape(random)], random)
    quarters = audits.reshape(4, -1).sum(axis=1)
    assert 0.04 * LIMIT <= quarters.min() <= quarters.max() <= 0.5 * LIMIT


@pytest.mark.parametrize("before", [0, 1, 600])
def test_traffic_that_jumps_in_the_morning_leaves_audits_for_the_evening(before):
    quiet = np.full(MINUTES, before)
    _, audits = simulate(
        [quiet, quiet, np.where(HOURS < 8, before, 6000)], np.random.default_rng(2)
    )
    assert audits[2, HOURS >= 18].sum() >= 0.1 * LIMIT


def test_a_weekend_does_not_raise_the_chance_for_monday():
    week = [np.full(MINUTES, count) for count in [6000] * 5 + [60] * 2 + [6000]]
    chances, _ = simulate(week, np.random.default_rng(3))
    assert np.median(chances[-1]) == np.median(chances[4])


@pytest.mark.parametrize("days_between", [3, 6])
def test_a_busy_day_among_quiet_ones_is_audited_to_its_end(days_between):
    busy, quiet = np.full(MINUTES, 6000), np.full(MINUTES, 1)
    _, audits = simulate([busy, *[quiet] * days_between, busy], np.random.default_rng(6))
    assert audits[-1, HOURS >= 18].sum() >= 0.1 * LIMIT


def test_a_site_below_the_limit_is_audited_at_its_rate():
    random = np.random.default_rng(4)
    days = np.array([random.poisson(day_and_night(random) / 3000) for _ in range(3)])
    chances, _ = simulate(days, random)
    assert set(chances[days > 0]) == {RATE}


@pytest.mark.parametrize("hour", [12, 19])
@pytest.mark.parametrize("day", [0, 2])
def test_a_fault_late_in_the_day_raises_the_alarm_before_midnight(day, hour):
    random, fired = np.random.default_rng(5), []
    for _ in range(10):
        _, audits = simulate([steady(random)] * (day + 1), random)
        drawn_at = np.repeat(np.arange(audits.size), audits.ravel())
        faulty = drawn_at >= day * MINUTES + 60 * hour
        wrong = random.random(len(faulty)) < np.where(faulty, 0.5, 0.01)
        fired.append(alarm.fires_at(wrong, np.full(len(wrong), 0.02)) is not None)
    assert sum(fired) >= 9


def test_workers_share_one_pace_through_the_database_and_a_restart(
    tmp_path, bundle, database, monkeypatch
):
    clock, seeds = [MIDNIGHT], iter(range(100))
    monkeypatch.setattr(time, "time", lambda: clock[0])
    monkeypatch.setattr(random, "Random", lambda make=random.Random: make(next(seeds)))
    model, image, step = Model.load(bundle, "cpu"), toy.image(), 1800
    with stored(tmp_path, database, audit_rate=0.2) as queue:
        queue.database.migrate()
        workers, audits, chances = [Worker(queue, model) for _ in range(2)], [], []
        for clock[0] in range(MIDNIGHT, MIDNIGHT + 2 * DAY, step):
            if clock[0] % DAY == DAY // 2:
                workers[0] = Worker(queue, model)
            audits.append(sum(worker.serve([image] * 500) for worker in workers))
            chances.append([worker.intake.sampler.chance for worker in workers])
    first, second = np.reshape(audits, (2, 4, -1)).sum(axis=2)
    assert first.sum() <= LIMIT
    assert first.min() >= 0.1 * LIMIT
    assert second.sum() == pytest.approx(0.8 * LIMIT, rel=0.25)
    even = 0.8 * LIMIT / (2 * 500 * DAY / step)
    assert np.array(chances[DAY // step :]) == pytest.approx(even, rel=0.05)
