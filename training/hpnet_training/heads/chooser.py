"""The chooser of Takhirov's "Adaptive Classification": which classifier does this image need?"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from hpnet_training.heads.logistic import Logistic

HARD_WEIGHT = 9.0
LEFT_AFTER_HANDING_ON = 0.3
"""A middle route notices most of the images that it is not enough for, and hands them on."""


def pseudo_labels(right: Tensor) -> Tensor:
    """The cheapest route that is right on each image (images x routes), else the costliest."""
    enough = right.clone()
    enough[:, -1] = True
    return enough.int().argmax(dim=1)


class Chooser(nn.Module):
    """Gives each route's shortfall: the weighted chance that only a costlier one is right."""

    costlier: Tensor

    def __init__(
        self,
        signals: Tensor,
        right: Tensor,
        hard_weight: float = HARD_WEIGHT,
        variance: float = 0.04,
        handing_on: Sequence[int] = (),
    ) -> None:
        """`handing_on` are the routes that will get to choose again."""
        super().__init__()
        routes = right.shape[1]
        # Few images are hard, so without a weight the fit would hardly attend to them.
        weights = torch.tensor([1.0] + [hard_weight] * (routes - 1))
        labels = pseudo_labels(right)
        self.needs = Logistic(signals, labels, routes, variance=variance, weights=weights)
        self.register_buffer("costlier", torch.ones(routes, routes).tril(-1))
        self.costlier[:, list(handing_on)] *= LEFT_AFTER_HANDING_ON

    def forward(self, signals: Tensor) -> Tensor:
        shortfall: Tensor = self.needs(signals).softmax(dim=1) @ self.costlier
        return shortfall
