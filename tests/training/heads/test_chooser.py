import numpy as np
import pytest
import torch

from hpnet.policy.routing import choose, price_for
from hpnet_training.heads.chooser import Chooser, pseudo_labels


def traffic(seed, skills, count=3000):
    """One noisy signal of each image's difficulty, and which routes are skilled enough for it."""
    random = np.random.default_rng(seed)
    difficulty = random.normal(size=(count, 1))
    signals = 3 * difficulty + random.normal(size=(count, 1))
    return torch.tensor(signals, dtype=torch.float32), torch.tensor(difficulty < np.array(skills))


def test_the_pseudo_label_is_the_cheapest_right_route_or_else_the_costliest():
    right = torch.tensor([[1, 1, 1], [1, 0, 0], [0, 1, 0], [0, 0, 1], [0, 0, 0]], dtype=torch.bool)
    before = right.clone()
    assert pseudo_labels(right).tolist() == [0, 0, 1, 2, 2]
    assert torch.equal(right, before)


def test_a_greater_hard_weight_sends_more_images_to_the_costly_route():
    signals, right = traffic(0, [1.5, 9])
    uses = [
        choose(Chooser(signals, right, weight)(signals).numpy(), (0, 1), 0.5).mean()
        for weight in (1.0, 9.0, 81.0, 19683.0)
    ]
    assert (np.diff(uses) > 0.02).all()


@pytest.mark.parametrize(("skills", "costs"), [([1, 9], (0, 1)), ([0.5, 1.5, 9], (0, 0.3, 1))])
def test_fresh_images_get_nearly_the_costliest_accuracy_within_the_budget(skills, costs):
    held_out, (signals, right) = traffic(0, skills), traffic(1, skills)
    chooser = Chooser(*held_out)
    shortfall = chooser(signals).numpy()
    routes = choose(shortfall, costs, price_for(0.3, chooser(held_out[0]).numpy(), costs))
    assert (np.diff(shortfall, axis=1) <= 0).all()
    assert (shortfall[:, -1] == 0).all()
    assert set(routes) == set(range(len(costs)))
    assert np.take(costs, routes).mean() == pytest.approx(0.3, abs=0.03)
    assert right.numpy()[np.arange(len(routes)), routes].mean() > 0.98
    assert right[:, 0].float().mean() < 0.86


def test_a_cheap_route_that_is_always_right_gives_finite_low_scores():
    signals, right = traffic(0, [9, 9], count=200)
    assert (Chooser(signals, right)(signals) < 0.05).all()
