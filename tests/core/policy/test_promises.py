"""Promises for one class, in worlds whose true risks are plain counts."""

import re
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest

from hpnet.certificate import BELOW_ONE
from hpnet.errors import PolicyError, Uncertifiable
from hpnet.policy.intent import Intent
from hpnet.policy.ranking import NEVER
from hpnet.policy.records import UNLABELLED, Evidence, Records
from hpnet.policy.resolving import preview, resolve
from hpnet.policy.routing import choose

CLASSES, COSTS = ("good", "dent", "crack"), (0, 1)


def population(shares=(0.68, 0.3, 0.02), levels=None, count=60_000):
    """Two routes that see the class through noise. One label in 200 is of an unknown class."""
    random = np.random.default_rng(0)
    labels = random.choice(len(shares), count, p=shares)
    sharpness = np.array([2.0, 2.8])[:, None]
    signal = sharpness * np.eye(len(shares))[labels][:, None] + random.normal(size=(count, 1, 3))
    chances = np.exp(sharpness * signal) * shares
    sure = (chances.max(axis=2) / chances.sum(axis=2)).astype(np.float32)
    hardness = 1 - sure if levels is None else np.floor((1 - sure) * levels) / levels
    shortfall, answers = (1 - sure) * np.float32([1, 0]), chances.argmax(axis=2)
    labels[random.random(count) < 0.005] = -1
    gate = np.zeros(count, np.float32)
    return Records(labels, gate, gate > 0, shortfall, answers, sure, hardness, answers, sure)


def draws(world, count, size=2000):
    random = np.random.default_rng(1)
    for _ in range(count):
        parts = (world[random.integers(len(world), size=n)] for n in (1500, size))
        yield Evidence(*parts, classes=CLASSES)


def truth(world, policy):
    """The coverage, and whether any promise is broken. Counted apart from the code under test."""
    rows, routes = np.arange(len(world)), choose(world.shortfall, COSTS, policy.price)
    answers, thresholds = world.answers[rows, routes], [policy.thresholds[c] for c in CLASSES]
    kept = world.hardness[rows, routes] <= np.array(thresholds)[answers]
    wrong, intent = kept & (answers != world.labels), policy.intent
    limits = [(kept, intent.target_error or 1)]
    limits += [(world.labels == CLASSES.index(c), r) for c, r in (intent.max_miss or {}).items()]
    limits += [
        (kept & (answers == CLASSES.index(c)), r) for c, r in (intent.max_wrong or {}).items()
    ]
    return kept.mean(), any(wrong[among].sum() > rate * among.sum() for among, rate in limits)


SEVERAL = {"target_error": 0.025, "max_miss": "dent=3%,crack=20%", "max_wrong": "good=2%"}
SCENARIOS = {
    "a 2% class": ({"max_miss": "crack=10%"}, None, 4000),
    "several promises": (SEVERAL, None, 2000),
    "tied scores": (SEVERAL, 40, 2000),
    "a budget": ({"max_miss": "dent=3%", "max_wrong": "dent=5%", "budget": 0.3}, None, 2000),
}


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_any_promise_breaks_in_at_most_5_percent_of_draws(scenario):
    goal, levels, size = SCENARIOS[scenario]
    world, runs, outcomes = population(levels=levels), 120, []
    for evidence in draws(world, runs, size):
        with suppress(Uncertifiable):
            outcomes.append(truth(world, resolve(Intent(**goal), evidence, COSTS)))
    coverage, broken = np.sum(outcomes, axis=0) / runs
    assert broken <= 0.05
    assert coverage > 0.6  # refusing everything would pass too


@pytest.fixture(scope="module")
def evidence():
    return next(draws(population(), 1))


def test_an_answer_that_can_break_no_promise_is_always_accepted(evidence):
    policy = resolve(Intent(max_miss="dent=2%"), evidence, COSTS)
    assert policy.thresholds["good"] < policy.thresholds["dent"] == policy.threshold == BELOW_ONE
    assert policy.error_bound is None
    assert 'at most 2% of the images that truly are "dent"' in policy.guarantee


def test_an_answer_that_the_model_never_gives_is_ruled_out(evidence):
    wider = replace(evidence, classes=(*CLASSES, "rust"))
    for goal in ({}, {"target_error": 0.05}):
        policy = resolve(Intent(max_wrong="rust=1%", **goal), wider, COSTS)
        assert (policy.certified, policy.thresholds["rust"]) == (True, NEVER)
        assert policy.expected_reject_rate < 0.2


def test_a_refusal_names_the_class_and_enough_images(evidence):
    intent, cracks = Intent(target_error=0.1, max_miss="crack=4%"), evidence.calibration.labels == 2
    with pytest.raises(
        Uncertifiable, match=f'{cracks.sum()} .* of "crack". It needs 74 '
    ) as caught:
        resolve(intent, evidence, COSTS)
    more = int(re.search(r"sample of about ([\d,]+)", str(caught.value))[1].replace(",", ""))
    enough = next(draws(population(), 1, len(cracks) + more)).calibration
    assert resolve(intent, replace(evidence, calibration=enough), COSTS).certified


@pytest.mark.parametrize(
    ("rate", "advice"),
    [("0.1%", "sample of at least"), ("5%", "needs many more, or else a better")],
)
def test_a_refusal_gives_no_estimate_that_rehearsals_do_not_bear_out(evidence, rate, advice):
    def mislabelled(records):
        labels = np.random.default_rng(0).permutation(records.labels)
        return replace(records, labels=labels, hardness=np.zeros_like(records.hardness))

    parts = map(mislabelled, (evidence.validation, evidence.calibration))
    with pytest.raises(Uncertifiable, match=advice):
        resolve(Intent(max_miss={"dent": rate}), Evidence(*parts, classes=CLASSES), COSTS)


def test_a_miss_rate_holds_when_reviewers_skip_the_images_that_the_model_misses():
    world, runs, broken, advice = population(), 20, 0, []
    for evidence in draws(world, runs):
        held = evidence.calibration
        missed = (held.labels == CLASSES.index("dent")) & (held.answers[:, -1] != held.labels)
        skipped = replace(held, labels=np.where(missed, UNLABELLED, held.labels))
        try:
            policy = resolve(
                Intent(max_miss="dent=2%"), replace(evidence, calibration=skipped), COSTS
            )
            broken += truth(world, policy)[1]
        except Uncertifiable as refusal:
            advice.append(str(refusal))
    assert broken <= 0.1 * runs
    assert len(advice) < runs / 2
    assert all("without a label" in each for each in advice)


def test_an_unknown_class_is_named_with_its_near_matches(evidence):
    with pytest.raises(PolicyError, match=r"'Cracks'.*Did you mean 'crack'\?"):
        resolve(Intent(max_miss="Cracks=5%"), evidence, COSTS)


def test_a_preview_reads_only_the_number_of_calibration_records(evidence):
    blind = replace(evidence, calibration=range(len(evidence.calibration)))
    assert preview(Intent(**SEVERAL), blind, COSTS) == preview(Intent(**SEVERAL), evidence, COSTS)
