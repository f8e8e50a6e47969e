"""From one trunk's features to votes on the class, and to how familiar the image is."""

from abc import ABC, abstractmethod

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from hpnet_training.heads.logistic import Logistic
from hpnet_training.networks.backbones import spread_over_classes

DIMENSIONS = 256
MOST_LANDMARKS = 3072
_SHARPNESS = 1.5
_RIDGE = 0.1
_VOTE_SCALE = 8.0
"""Brings the regression's estimates of a one-hot vector to the scale of logits."""


class Landmarks(nn.Module):
    """Training images on the unit sphere, in the directions in which they vary most."""

    basis: Tensor
    points: Tensor

    def __init__(self, features: Tensor, labels: Tensor, most: int) -> None:
        super().__init__()
        unit = F.normalize(features)
        _, directions = torch.linalg.eigh(unit.T @ unit)
        self.register_buffer("basis", directions[:, -DIMENSIONS:].contiguous())
        self.register_buffer("points", unit[spread_over_classes(labels.numpy(), most)] @ self.basis)

    def forward(self, features: Tensor) -> Tensor:
        return F.normalize(features) @ self.basis

    def nearest(self, place: Tensor) -> Tensor:
        """The cosine to the nearest training image. What lies outside the basis lowers it."""
        return (place @ self.points.T).amax(dim=1)


class Neighbours(nn.Module):
    """Kernel ridge regression onto the classes, spanned by the landmarks (Nystrom's method)."""

    points: Tensor
    weights: Tensor

    def __init__(self, points: Tensor, places: Tensor, labels: Tensor, classes: int) -> None:
        super().__init__()
        self.register_buffer("points", points.T.contiguous())
        # The jitter is for landmarks that coincide.
        system = _RIDGE * (self._kernel(points).double() + 1e-3 * torch.eye(len(points)))
        moments = torch.zeros(len(points), classes, dtype=torch.float64)
        for some, truth in zip(torch.split(places, 4096), torch.split(labels, 4096), strict=True):
            kernel = self._kernel(some).double()
            system += kernel.T @ kernel
            moments += kernel.T @ (F.one_hot(truth, classes).double() - 1 / classes)
        self.register_buffer("weights", _VOTE_SCALE * torch.linalg.solve(system, moments).float())

    def _kernel(self, place: Tensor) -> Tensor:
        return torch.exp(_SHARPNESS * (place @ self.points - 1))

    def forward(self, place: Tensor) -> Tensor:
        return self._kernel(place) @ self.weights


class Voter(nn.Module, ABC):
    """Gives votes (images x classes x voters, the classifier's own first) and nearness."""

    landmarks: Landmarks

    @abstractmethod
    def vote(self, features: Tensor) -> tuple[Tensor, Tensor]: ...


class OwnHead(Voter):
    """For a network that comes with its classes: it was trained here, or is the user's."""

    def __init__(self, head: nn.Module, features: Tensor, labels: Tensor) -> None:
        super().__init__()
        self.head = head
        self.landmarks = Landmarks(features, labels, MOST_LANDMARKS // 4)

    def vote(self, features: Tensor) -> tuple[Tensor, Tensor]:
        return self.head(features)[..., None], self.landmarks.nearest(self.landmarks(features))


class Probes(Voter):
    """For frozen features: a linear classifier, and the vote of similar training images."""

    centre: Tensor

    def __init__(self, features: Tensor, variations: Tensor, labels: Tensor, classes: int) -> None:
        """`variations` are the features of the same images augmented, or none."""
        super().__init__()
        self.landmarks = Landmarks(features, labels, MOST_LANDMARKS)
        self.register_buffer("centre", self.landmarks.points.mean(dim=0))
        places = self._centred(self.landmarks(torch.cat([features, variations])))
        views = len(places) // len(labels)
        labels = labels.repeat(views)
        self.linear = Logistic(places, labels, classes, variance=20 / views)
        self.neighbours = Neighbours(self._centred(self.landmarks.points), places, labels, classes)

    def _centred(self, place: Tensor) -> Tensor:
        return F.normalize(place - self.centre)

    def vote(self, features: Tensor) -> tuple[Tensor, Tensor]:
        place = self.landmarks(features)
        centred = self._centred(place)
        votes = torch.stack([self.linear(centred), self.neighbours(centred)], dim=2)
        return votes, self.landmarks.nearest(place)
