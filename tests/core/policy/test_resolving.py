import re
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest

from hpnet.certificate import images_wanted
from hpnet.errors import Uncertifiable
from hpnet.policy.intent import Intent
from hpnet.policy.records import Evidence, Records
from hpnet.policy.resolving import curve, preview, rejects, resolve
from hpnet.policy.routing import choose

TWO, THREE = (0, 1), (0, 0.3, 1)


def population(costs, count=50_000):
    """All the traffic there is, so the true risk of any policy is a plain count over it."""
    random = np.random.default_rng(1)
    difficulty = random.random((count, 1))
    weakness = 1 - np.array(costs)
    wrong = random.random((count, len(costs))) < (0.25 + 0.5 * weakness) * difficulty**3
    gate, *second, chooser = (difficulty + random.normal(0, 0.15, (count, len(costs) + 2))).T
    gate = np.where(random.random(count) < 0.01, 1, gate.clip(0, 1) / 2).astype(np.float32)
    # Twenty distinct scores, so that ties are everywhere.
    hardness = np.maximum(gate[:, None], np.transpose(second).clip(0, 0.95))
    hardness = (np.ceil(20 * hardness) / 20).astype(np.float32)
    shortfall = (chooser.clip(0, 2)[:, None] ** 2 * weakness**3 / 4).astype(np.float32)
    answers, labels = wrong.astype(int), np.zeros(count, int)
    sure = 1 - hardness
    return Records(labels, gate, gate == 1, shortfall, answers, sure, hardness, answers, sure)


def true_risk(world, costs, policy):
    hardness, wrong = world.along(choose(world.shortfall, costs, policy.price))
    return wrong[hardness <= policy.threshold].mean()


def draws(world, count, size=1000):
    random = np.random.default_rng(2)
    for _ in range(count):
        yield Evidence(*(world[random.integers(len(world), size=size)] for _ in range(2)))


@pytest.fixture(scope="module")
def evidence():
    return next(draws(population(TWO), 1))


@pytest.mark.parametrize("costs", [TWO, THREE])
def test_the_guarantee_holds_under_routing(costs):
    world, intent = population(costs), Intent(target_error=0.05, budget=0.3)
    policies = []
    for evidence in draws(world, 300):
        try:
            policies.append(resolve(intent, evidence, costs))
        except Uncertifiable:
            continue
    assert len(policies) > 270
    assert sum(true_risk(world, costs, policy) > 0.05 for policy in policies) <= 0.05 * 300
    assert np.mean([policy.expected_reject_rate for policy in policies]) < 0.6
    assert set(choose(world.shortfall, costs, policies[0].price)) == set(range(len(costs)))


@pytest.mark.parametrize("goal", [{"reject_rate": 0.3}, {"threshold": 0.7}])
def test_the_bound_that_a_plain_goal_earns_holds(goal):
    world, intent = population(TWO, 5000), Intent(**goal, budget=0.5)
    policies = [resolve(intent, evidence, TWO) for evidence in draws(world, 600, size=300)]
    slack = np.array([each.error_bound - true_risk(world, TWO, each) for each in policies])
    assert (slack < 0).mean() <= 0.05
    assert slack.mean() < 0.05
    assert not any(policy.certified for policy in policies)


@pytest.mark.parametrize("goal", [{"target_error": 0.05}, {"reject_rate": 0.1}, {"threshold": 0.4}])
def test_previews_read_nothing_of_the_calibration_records_but_their_number(evidence, goal):
    intent = Intent(**goal, budget=0.4)
    blind = replace(evidence, calibration=range(len(evidence.calibration)))
    assert preview(intent, blind, TWO) == preview(intent, evidence, TWO)
    assert preview(intent, blind, TWO).error_bound is None
    assert curve(intent, blind, TWO) == curve(intent, evidence, TWO)


def refusal(target, evidence):
    with pytest.raises(Uncertifiable) as caught:
        resolve(Intent(target_error=target), evidence, TWO)
    return caught.value


def test_a_refusal_suggests_no_target_that_would_be_refused_too(evidence):
    all_wrong = replace(evidence.calibration, labels=evidence.calibration.labels - 1)
    assert refusal(0.004, evidence).flag.startswith("--target-error")
    assert refusal(0.004, replace(evidence, calibration=all_wrong)).flag == "--reject-rate 10%"


def test_a_refusal_names_a_target_that_works(evidence):
    few = replace(evidence, calibration=evidence.calibration[:100])
    assert resolve(Intent(target_error=refusal(0.03, few).reachable), few, TWO).certified


def test_as_many_images_as_a_refusal_asks_for_certify_the_target(evidence):
    few = replace(evidence, calibration=evidence.calibration[:100])
    asked = re.search(r"about ([\d,]+) more calibration images", str(refusal(0.03, few)))
    total = 100 + int(asked[1].replace(",", ""))
    certified = 0
    for more in draws(population(TWO), 20, total):
        with suppress(Uncertifiable):
            enough = replace(few, calibration=more.calibration)
            certified += resolve(Intent(target_error=0.03), enough, TWO).certified
    assert certified >= 16


@pytest.mark.parametrize(("target", "held"), [(0.02, 148), (0.001, 1000), (1e-7, 1000)])
def test_a_refusal_asks_for_no_fewer_images_than_the_notes_on_a_data_set(evidence, target, held):
    flawless = replace(evidence.validation, answers=0 * evidence.validation.answers)
    message = str(refusal(target, Evidence(flawless, flawless[:held])))
    asked = re.search(r"about ([\d,]+) more calibration images, ([\d,]+) in all", message)
    more, total = (int(number.replace(",", "")) for number in asked.groups())
    assert total == held + more >= images_wanted(target)


def test_no_calibration_images_earn_no_promise(evidence):
    empty = replace(evidence, calibration=evidence.calibration[:0])
    assert resolve(Intent(reject_rate=0.1), empty, TWO).guarantee.startswith("No bound")
    with pytest.raises(Uncertifiable, match="on 0 calibration images"):
        resolve(Intent(target_error=0.5), empty, TWO)


@pytest.mark.parametrize("goal", [{"target_error": 0.99}, {"reject_rate": 0}])
def test_the_most_lenient_derived_threshold_still_rejects_what_failed_closed(evidence, goal):
    threshold = resolve(Intent(**goal), evidence, TWO).threshold
    assert rejects(np.float32([0.9999, 1]), threshold).tolist() == [False, True]


def test_the_rule_compares_the_numbers_that_a_caller_reads():
    assert float(np.float32(0.1)) > 0.1
    assert rejects(np.float32([0.1]), 0.1).all()
    assert not rejects(np.float32([0.5]), 0.5).any()


@pytest.mark.parametrize(("bound", "words"), [(0.02, "2%"), (0.07, "7%"), (0.020004, "2.01%")])
def test_the_stated_bound_is_never_rounded_down(evidence, bound, words):
    policy = resolve(Intent(threshold=0.5), evidence, TWO).model_copy(update={"error_bound": bound})
    assert f"at most {words} of" in policy.guarantee
