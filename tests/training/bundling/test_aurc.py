import numpy as np
import pytest

from hpnet_training.bundling.aurc import aurc


def test_aurc_is_the_mean_error_over_coverages():
    wrong = np.array([False, True, False, True])
    assert aurc(np.arange(4.0), wrong) == pytest.approx((0 + 1 / 2 + 1 / 3 + 2 / 4) / 4)


def test_ties_make_the_order_irrelevant():
    random = np.random.default_rng(0)
    hardness, wrong, order = (
        random.integers(3, size=50),
        random.random(50) < 0.3,
        random.permutation(50),
    )
    assert aurc(hardness, wrong) == pytest.approx(aurc(hardness[order], wrong[order]))
    assert aurc(np.zeros(50), wrong) == pytest.approx(wrong.mean())
