from itertools import product

import numpy as np
import pytest

from hpnet.errors import PolicyError
from hpnet.policy.routing import choose, mean_cost, price_for, visits

TIERS = [(0, 1), (0.1, 1), (0, 0.3, 1)]


def shortfalls(seed, costs, count=4000):
    needs = np.random.default_rng(seed).dirichlet(np.full(len(costs), 0.4), count)
    return (needs @ np.tril(np.ones((len(costs), len(costs))), -1)).astype(np.float32)


@pytest.mark.parametrize("costs", TIERS)
@pytest.mark.parametrize("budget", [0.15, 0.4, 0.9])
def test_fresh_traffic_costs_the_budget_within_sampling_error(costs, budget):
    validation, fresh = shortfalls(0, costs), shortfalls(1, costs)
    price = price_for(budget, validation, costs)
    assert budget - 1e-3 < mean_cost(validation, costs, price) <= budget
    spent = np.array(costs)[choose(fresh, costs, price)]
    assert abs(spent.mean() - budget) < 3 * spent.std() * np.sqrt(2 / len(fresh))


def test_no_other_routing_at_that_cost_expects_fewer_mistakes():
    costs, rows = TIERS[-1], np.arange(7)
    shortfall = shortfalls(0, costs, len(rows))
    routes = choose(shortfall, costs, price_for(0.4, shortfall, costs))
    every = np.array(list(product(range(3), repeat=len(rows))))
    affordable = every[np.array(costs)[every].mean(axis=1) <= np.take(costs, routes).mean() + 1e-9]
    best = shortfall[rows, affordable].sum(axis=1).min()
    assert shortfall[rows, routes].sum() == pytest.approx(best)


@pytest.mark.parametrize("costs", TIERS)
def test_the_extreme_budgets_use_one_route(costs):
    shortfall = shortfalls(0, costs)
    assert set(choose(shortfall, costs, price_for(1, shortfall, costs))) == {len(costs) - 1}
    assert set(choose(shortfall, costs, price_for(costs[0], shortfall, costs))) == {0}


def test_tied_images_share_a_route_and_never_overspend():
    shortfall = np.repeat(np.float32([[0.1, 0], [0.9, 0]]), [70, 30], axis=0)
    assert choose(shortfall, (0, 1), price_for(0.5, shortfall, (0, 1))).mean() == 0.3


def test_a_budget_below_the_cheapest_route_is_refused():
    with pytest.raises(PolicyError, match=r"cheapest route costs 0\.1"):
        price_for(0.05, shortfalls(0, TIERS[1]), TIERS[1])


def test_an_unsure_route_hands_its_image_on_and_both_are_paid_for():
    costs, starts_in_the_middle = (0, 0.2, 1), [0.9, 0.1, 0]
    sure, unsure, silent = [1, 0.1, 0], [1, 0.9, 0], [0, 0, 0]
    shortfall = np.float32(
        [[starts_in_the_middle, silent, each, silent] for each in (sure, unsure)]
    )
    assert visits(shortfall, costs, 0.5).tolist() == [[False, True, False], [False, True, True]]
    assert choose(shortfall, costs, 0.5).tolist() == [1, 2]
    assert mean_cost(shortfall, costs, 0.5) == pytest.approx((0.2 + 1.2) / 2)


@pytest.mark.parametrize("budget", [0.1, 0.4, 0.9])
def test_a_cascade_keeps_its_budget(budget):
    costs = TIERS[-1]
    shortfall = np.stack([shortfalls(seed, costs) for seed in range(4)], axis=1)
    assert (
        budget - 0.01 < mean_cost(shortfall, costs, price_for(budget, shortfall, costs)) <= budget
    )
