"""Tests of the audited error that stay valid however often one looks.

Both rest on Ville's inequality: a bettor who starts with 1, and whose bets are fair or worse,
ever reaches 1 / delta with a probability of at most delta.
"""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq
from scipy.special import betaln, rel_entr, xlog1py, xlogy

from hpnet.arrays import Bools
from hpnet.certificate import DELTA

_MULTIPLES = np.array([1.25, 1.5, 2, 3, 5, 10, 30])[:, None]
"""Each is a bet that the error has become this multiple of its bound."""
_PATIENCE = 100
_COST_OF_SPREADING = 3
"""About the log-wealth that is lost by staking on every multiple and start."""
_TINY = 1e-12


def evidence(wrong: Bools, bounds: NDArray[np.float64]) -> NDArray[np.float64]:
    """After each audit, the log of the wealth won by betting that the error exceeds its bound.

    One bet from the first audit on would lose so much in healthy months that it took months to
    recover. So the stake is spread over all start times, and what is not yet staked keeps its
    worth. The share left after n audits is log c / log(c + n), which falls so slowly that a late
    start costs only about log n.
    """
    bounds = bounds.clip(_TINY, 1 - _TINY)
    suspected = np.minimum(_MULTIPLES * bounds, (1 + bounds) / 2)
    gains = np.log(np.where(wrong, suspected / bounds, (1 - suspected) / (1 - bounds)))
    gains[:, bounds > 1 - 2 * _TINY] = 0  # nothing was promised
    won = gains.cumsum(axis=1)
    unstaked = math.log(_PATIENCE) / np.log(_PATIENCE + np.arange(len(wrong) + 1))
    stakes = np.log(-np.diff(unstaked) / len(_MULTIPLES))
    wealth = won + np.logaddexp.accumulate(stakes - (won - gains), axis=1)
    return np.asarray(np.logaddexp(np.logaddexp.reduce(wealth), np.log(unstaked[1:])))


def fires_at(wrong: Bools, bounds: NDArray[np.float64], promises: int = 1) -> int | None:
    """How many audits it takes to show that one of so many promises is broken, if these do."""
    crossed = np.flatnonzero(evidence(wrong, bounds) >= math.log(promises / DELTA))
    return int(crossed[0]) + 1 if len(crossed) else None


def audits_to_fire(bound: float, promises: int) -> float:
    """About how many audits that count for a promise it takes, if its rate is twice the bound."""
    rate = min(2 * bound, (1 + bound) / 2)
    gain = float(rel_entr(rate, bound) + rel_entr(1 - rate, 1 - bound))
    return (math.log(promises / DELTA) + _COST_OF_SPREADING) / gain


def interval(wrong: int, unknown: int, total: int) -> tuple[float, float]:
    """Bounds on the error that hold at all times together, whatever the unknown audits were."""
    return _lower(wrong, total), 1 - _lower(total - wrong - unknown, total)


def _lower(hits: int, total: int) -> float:
    """The least rate that Robbins's beta-binomial mixture, with Jeffreys's prior, leaves open."""
    misses = total - hits
    mixture = betaln(hits + 0.5, misses + 0.5) - betaln(0.5, 0.5)

    def excess(rate: float) -> float:
        return float(mixture - xlogy(hits, rate) - xlog1py(misses, -rate) + math.log(DELTA))

    return float(brentq(excess, _TINY, hits / total)) if hits and excess(_TINY) > 0 else 0.0
