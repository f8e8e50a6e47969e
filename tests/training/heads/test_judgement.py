import pytest
import torch

from hpnet_training.heads.judgement import Blend


@pytest.mark.parametrize("strength", [1e-4, 1e-3, 0.01, 0.03, 0.1, 1, 100])
def test_votes_of_any_strength_get_finite_weights(strength):
    for seed in range(20):
        torch.manual_seed(seed)
        labels = torch.arange(14) % 2
        votes = strength * (torch.eye(2)[labels][..., None] + torch.randn(14, 2, 2) / 2)
        assert Blend(votes, labels)(votes).isfinite().all()
