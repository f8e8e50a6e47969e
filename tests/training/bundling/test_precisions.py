import numpy as np
import pytest

from hpnet.policy.intent import Intent
from hpnet.policy.records import Records
from hpnet_training.bundling.budget import Planner
from hpnet_training.bundling.precisions import vetted
from hpnet_training.config import Config
from hpnet_training.networks.backbones import Backbone

PLANNER = Planner(Config(policy=Intent(target_error=0.05)), size=1000)
IMAGES = 400


def records(seed, noise):
    """One route whose errors follow an image's difficulty, which a precision sees with `noise`."""
    random = np.random.default_rng(seed)
    difficulty = random.normal(-4, 2.5, IMAGES) + noise * random.normal(size=IMAGES)
    luck = np.random.default_rng([seed, 1]).logistic(size=IMAGES)
    seen = difficulty + noise * random.normal(size=IMAGES)
    hardness = (1 / (1 + np.exp(-seen))).astype(np.float32)[:, None].clip(max=0.999)
    answers, nothing = (luck < difficulty).astype(int)[:, None], np.zeros(IMAGES, int)
    sure = 1 - hardness
    return Records(
        nothing, hardness[:, 0], nothing > 0, 0 * sure, answers, sure, hardness, answers, sure
    )


def vet(seed, noise, features=(1.0, 1.0)):
    graphs = dict.fromkeys(["int8", "float32"])
    backbones = [Backbone(name, None, graphs, {}) for name in ("first", "second")]
    exact = np.ones((1, 2), np.float32)
    found = [{"int8": np.float32([[1, each]]), "float32": exact} for each in features]
    return vetted(backbones, found, lambda p: records(seed, noise * (p == "int8")), [1], PLANNER)


def test_rounding_that_flips_a_few_answers_never_costs_a_network_its_int8():
    assert [vet(seed, noise=0.1) for seed in range(20)] == [None] * 20


@pytest.mark.parametrize("seed", range(3))
def test_a_clear_loss_is_blamed_on_the_network_whose_features_moved_most(seed):
    first, second = vet(seed, noise=2.5, features=(0.9, 0.5))
    assert (set(first.graphs), set(second.graphs)) == ({"int8", "float32"}, {"float32"})


def test_a_precision_that_overflows_is_dropped():
    first, _ = vet(0, noise=0, features=(np.inf, 1))
    assert set(first.graphs) == {"float32"}
