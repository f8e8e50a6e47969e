"""Which classifier an image goes to: the fewest expected mistakes within a budget.

Minimising mistakes under a bound on mean cost has the Lagrangian `shortfall + price * cost`, which
each image minimises on its own: first on the HP-Net's word, and again after each route that gives
its own. The budget fixes the price, and the threshold plays no part.
"""

from collections.abc import Sequence

import numpy as np

from hpnet.arrays import Bools, Floats, Ints
from hpnet.errors import PolicyError

HIGHEST_PRICE = 1e9


def hand_on(route: int, shortfall: Floats, costs: Sequence[float], price: float) -> Ints:
    """Where images go that `route` has run on. Staying costs nothing more."""
    extra = np.array([0, *costs[route + 1 :]])
    onward: Ints = route + (shortfall[:, route:] + price * extra).argmin(axis=1)
    return onward


def start(shortfall: Floats, costs: Sequence[float], price: float) -> Ints:
    """Each image's first route. At price 0 the costliest, which is the last, takes all."""
    if price == 0:
        return np.full(len(shortfall), len(costs) - 1)
    routes: Ints = (shortfall + price * np.asarray(costs)).argmin(axis=1)
    return routes


def visits(shortfall: Floats, costs: Sequence[float], price: float) -> Bools:
    """Which routes run on each image, given the `shortfall` of its records."""
    first, *later = shortfall.swapaxes(0, 1) if shortfall.ndim == 3 else [shortfall]
    routes = start(first, costs, price)
    visited: Bools = routes[:, None] == np.arange(len(costs))
    for route, said in enumerate(later):
        rows = np.flatnonzero(visited[:, route])
        visited[rows, hand_on(route, said[rows], costs, price)] = True
    return visited


def choose(shortfall: Floats, costs: Sequence[float], price: float) -> Ints:
    """The route that answers each image: the last that runs on it."""
    routes: Ints = len(costs) - 1 - visits(shortfall, costs, price)[:, ::-1].argmax(axis=1)
    return routes


def mean_cost(shortfall: Floats, costs: Sequence[float], price: float) -> float:
    return float((visits(shortfall, costs, price) @ np.asarray(costs, float)).mean())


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
        if mean_cost(shortfall, costs, middle) <= budget:
            high = middle
        else:
            low = middle
    return float(high)
