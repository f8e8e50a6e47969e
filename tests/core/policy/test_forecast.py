import numpy as np
import pytest

from hpnet import certificate
from hpnet.policy.forecast import forecast

SIZE = 1500


def draw(random, target, size=SIZE):
    hardness = random.random(size).astype(np.float32)
    return hardness, [certificate.Risk(target, random.random(size) < 0.3 * hardness**4)]


@pytest.mark.parametrize(("seed", "size"), [(0, 200), (1, 600), (2, 3000)])
def test_a_stricter_target_never_looks_cheaper(seed, size):
    rows = []
    for target in np.geomspace(0.002, 0.2, 25):
        hardness, risks = draw(np.random.default_rng(seed), target, size)
        threshold, spread = forecast(hardness, risks, size)
        rejected = float((hardness > threshold).mean()) if threshold else 1
        assert spread.reject_rate_low - 1e-9 <= rejected <= spread.reject_rate_high + 1e-9
        rows.append((spread.reject_rate_low, rejected, spread.reject_rate_high))
    assert (np.diff(rows, axis=0) <= 0).all()
    assert rows[0][1] > rows[-1][1]


def test_the_range_mostly_holds_what_certifying_gives():
    random, target, runs, held = np.random.default_rng(0), 0.02, 40, 0
    for _ in range(runs):
        hardness, risks = draw(random, target)
        _, spread = forecast(hardness, risks, SIZE)
        sequence = certificate.plan(hardness, risks, SIZE).sequence
        threshold = certificate.certify(*draw(random, target), sequence)
        rejected = (hardness > (threshold or 0)).mean()
        held += spread.reject_rate_low - 1e-9 <= rejected <= spread.reject_rate_high + 1e-9
    assert held >= 0.85 * runs


def test_a_target_beyond_reach_has_no_threshold():
    threshold, spread = forecast(*draw(np.random.default_rng(0), 1e-4), SIZE)
    assert (threshold, spread.reject_rate_low) == (None, 1)
