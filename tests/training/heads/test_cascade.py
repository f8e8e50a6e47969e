import numpy as np
import torch

from hpnet_training.heads.cascade import Cascade, HeldOutVotes, cross_record
from hpnet_training.heads.familiarity import Familiarity
from hpnet_training.heads.folds import Votes


def useless_votes(seed, images=120, voters=60):
    """Many voters that know nothing of the labels, so any skill that shows is overfitting."""
    torch.manual_seed(seed)
    votes = [Votes(torch.rand(images, 4), torch.randn(images, 2, voters), torch.rand(images))] * 2
    familiarity = Familiarity(votes[0].features, votes[0].nearest, -torch.rand(9, 4), 0)
    labels = torch.randint(2, (images,))
    return HeldOutVotes(votes, labels, familiarity, True, np.zeros(2, bool))


def test_validation_records_are_held_out_from_the_blend_and_the_second_look():
    fitted, crossed = [], []
    for seed in range(4):
        held, costliest = useless_votes(seed), np.full(120, -1)
        fitted.append(Cascade(held).records(held).along(costliest)[1].mean())
        [records] = cross_record(held, [held], np.arange(120))
        assert records.labels.tolist() == held.labels.tolist()
        crossed.append(records.along(costliest)[1].mean())
    chance = 0.5
    assert np.mean(fitted) < chance - 0.08 < np.mean(crossed)
