"""Which classifier an image goes to: the fewest expected mistakes within a budget.

Minimising mistakes under a bound on mean cost has the Lagrangian `shortfall + price * cost`, which
each image minimises on its own. The budget fixes the price.
"""

from collections.abc import Sequence

import numpy as np

from hpnet.arrays import Floats, Ints
from hpnet.errors import PolicyError

HIGHEST_PRICE = 1e9


def choose(shortfall: Floats, costs: Sequence[float], price: float) -> Ints:
    """Each image's route. Routes are in order of cost, and at price 0 the costliest takes all."""
    if price == 0:
        return np.full(len(shortfall), len(costs) - 1)
    routes: Ints = (shortfall + price * np.asarray(costs)).argmin(axis=1)
    return routes


def mean_cost(routes: Ints, costs: Sequence[float]) -> float:
    return float(np.asarray(costs)[routes].mean())


def check_budget(budget: float, costs: Sequence[float]) -> None:
    if budget < costs[0]:
        raise PolicyError(
            f"A budget of {budget:g} can't be kept: the cheapest route costs {costs[0]:g}."
        )


def price_for(budget: float, shortfall: Floats, costs: Sequence[float]) -> float:
    """The lowest price at which these images cost at most `budget` on average."""
    if budget >= costs[-1]:
        return 0.0
    check_budget(budget, costs)
    if budget == costs[0]:
        return HIGHEST_PRICE
    low, high = 1e-30, HIGHEST_PRICE
    for _ in range(24):
        middle = (low * high) ** 0.5
        if mean_cost(choose(shortfall, costs, middle), costs) <= budget:
            high = middle
        else:
            low = middle
    return float(high)
