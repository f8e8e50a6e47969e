"""Whole lives of a learner, in a world where each served version's true error is known."""

import numpy as np

from hpnet.certificate import DELTA
from hpnet.policy.intent import Intent
from hpnet.policy.records import Records
from hpnet_learning import attempts
from hpnet_learning.attempts import Attempt

TARGET = 0.1
SCORES = np.linspace(0.05, 0.95, 10, dtype=np.float32)


def records(levels, wrong):
    hardness, answers = SCORES[levels][:, None], np.zeros((len(levels), 1), np.int64)
    said = [answers, 1 - hardness, hardness, answers, 1 - hardness]
    return Records(wrong.astype(np.int64), hardness[:, 0], levels < 0, 0 * hardness, *said)


def life(seed, rates_after, shared, optimism):
    """The true error of each version that is served.

    `rates_after` gives a model's chance of an error at each score, from how many labels it had.
    Those include what earlier versions rejected, so each model depends on the earlier tests. With
    the chance `shared`, a model has the luck on a draw that the last one had.
    """
    random, served, coverage, number, labels = np.random.default_rng(seed), [], 0, 1, 0
    levels, luck = random.integers(len(SCORES), size=500), random.random(500)
    for draws in (100, 150, 220, 330, 500):
        labels += draws * (1 - coverage)
        rates = rates_after(labels)
        luck = np.where(random.random(len(luck)) < shared, luck, random.random(len(luck)))
        held_out = random.integers(len(SCORES), size=draws)
        attempt = Attempt(
            number=number,
            intent=Intent(target_error=TARGET),
            classes=("a", "b"),
            costs=[1],
            validation=records(held_out, random.random(draws) < optimism * rates[held_out]),
            to_beat=coverage,
        )
        if not attempt.is_promising(draws):
            continue
        number += 1
        if policy := attempt.test(records(levels, luck < rates[levels])[:draws]):
            coverage = 1 - policy.expected_reject_rate
            served.append(rates[policy.threshold >= SCORES].mean())
    return served


def test_the_shares_of_confidence_never_add_up_to_more_than_the_whole():
    assert 0.99 * DELTA < sum(map(attempts.delta_of, range(1, 100_000))) <= DELTA


def test_at_most_5_percent_of_served_versions_break_the_promise():
    def improving(labels):
        return SCORES**2 * (0.35 + 30 / labels)

    lives = [life(seed, improving, shared=0.8, optimism=0.7) for seed in range(300)]
    broken = np.concatenate(lives) > TARGET
    assert sum(map(bool, lives)) > 270 and len(broken) > 450
    assert broken.mean() <= DELTA


def test_models_that_all_just_miss_the_target_are_served_in_at_most_5_percent_of_lives(monkeypatch):
    """The worst case: validation always urges a test, and each test has luck of its own."""
    monkeypatch.setattr(Attempt, "is_promising", lambda *_: True)
    rates = np.full(len(SCORES), 1.01 * TARGET)
    lives = [life(seed, lambda _: rates, shared=0, optimism=0) for seed in range(300)]
    assert np.mean([bool(served) for served in lives]) <= DELTA
