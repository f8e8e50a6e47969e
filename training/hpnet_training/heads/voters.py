"""From one trunk's features to votes on the class, and to how familiar the image is."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from hpnet_training.heads import ridge
from hpnet_training.heads.logistic import Logistic
from hpnet_training.networks.backbones import spread_over_classes

MOST_EXACT, MOST_LANDMARKS = 3072, 2048
"""An image is compared with every example if there are few enough, else with so many."""
_SHARPNESS = 1.5
_VOTE_SCALE = 8.0
"""Brings the regression's estimates of a one-hot vector to the scale of logits."""


def _directions(unit: Tensor, most: int) -> Tensor:
    """Those in which the rows vary most, as columns."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        directions: Tensor = torch.svd_lowrank(unit, min(most, *unit.shape), niter=2)[2]
    return directions.contiguous()


class Nearness(nn.Module):
    """The cosine to the nearest of some training images. What lies outside their span lowers it."""

    basis: Tensor
    points: Tensor

    def __init__(self, pooled: Tensor, labels: Tensor) -> None:
        super().__init__()
        unit = F.normalize(pooled)
        rows = spread_over_classes(labels.numpy(), MOST_LANDMARKS // 2)
        self.register_buffer("basis", _directions(unit, 256))
        self.register_buffer("points", (unit[rows] @ self.basis).T.contiguous())

    def forward(self, features: Tensor) -> Tensor:
        place = F.normalize(features[:, : len(self.basis)]) @ self.basis
        return (place @ self.points).amax(dim=1)


class Kernel(nn.Module):
    """One part of the features, standardised onto a sphere, and compared with training images."""

    mean: Tensor
    scale: Tensor
    basis: Tensor
    points: Tensor

    def __init__(self, part: Tensor, landmarks: Tensor, dimensions: int) -> None:
        super().__init__()
        deviation, mean = torch.std_mean(part, dim=0, correction=0)
        self.register_buffer("mean", mean)
        # A channel that hardly varies is noise.
        self.register_buffer("scale", deviation + 0.1 * deviation.mean() + 1e-9)
        unit = F.normalize((part - mean) / self.scale)
        directions = _directions(unit, dimensions)
        self.register_buffer("basis", directions / ((unit @ directions).norm(dim=1).mean() + 1e-9))
        self.register_buffer("points", self.place(part[landmarks]).T.contiguous())

    def place(self, part: Tensor) -> Tensor:
        """Scaled before it is projected, or what the examples never showed would look the surer."""
        return F.normalize((part - self.mean) / self.scale) @ self.basis

    def forward(self, place: Tensor) -> Tensor:
        return torch.exp(_SHARPNESS * (place @ self.points - 1))


class OwnHead(nn.Module):
    """The one vote of a network that has its own classes: trained here, or the user's."""

    def __init__(self, head: nn.Module) -> None:
        super().__init__()
        self.head = head

    def forward(self, features: Tensor) -> Tensor:
        votes: Tensor = self.head(features)[..., None]
        return votes


class Probes(nn.Module):
    """Votes on frozen features: a linear classifier's, then similar images' for each part."""

    def __init__(
        self, kernels: Sequence[Kernel], linear: Logistic, weights: Sequence[Tensor]
    ) -> None:
        super().__init__()
        self.kernels, self.linear = nn.ModuleList(kernels), linear
        self.weights = nn.ParameterList(
            nn.Parameter(each.clone(), requires_grad=False) for each in weights
        )
        self._kernels = list(kernels)

    def forward(self, features: Tensor) -> Tensor:
        parts = torch.split(features, [len(kernel.mean) for kernel in self._kernels], dim=1)
        places = [kernel.place(part) for kernel, part in zip(self._kernels, parts, strict=True)]
        similar = (
            k(place) @ w for k, place, w in zip(self._kernels, places, self.weights, strict=True)
        )
        return torch.stack([self.linear(places[0]), *similar], dim=2)


@dataclass(frozen=True)
class Examples:
    features: Tensor
    labels: Tensor
    classes: int
    originals: int
    """The first so many rows are images as they came. The rest are variations of them."""


def fit_probes(
    examples: Examples, parts: Sequence[int], left_out: Sequence[Tensor]
) -> list[Probes]:
    """Probes for each mask of rows to leave out. They share all that needs no labels."""
    labels, classes = examples.labels, examples.classes
    landmarks = torch.arange(len(labels))
    if not (few := len(labels) <= MOST_EXACT):
        originals = labels[: examples.originals].numpy()
        landmarks = torch.tensor(spread_over_classes(originals, MOST_LANDMARKS))

    def weights(kernel: Kernel, part: Tensor) -> Tensor:
        if few:
            return _VOTE_SCALE * ridge.exact(kernel(kernel.points.T), labels, classes, left_out)
        places = kernel.place(part)
        return _VOTE_SCALE * ridge.spanned(
            lambda rows: kernel(places[rows]), landmarks, labels, classes, left_out
        )

    split = torch.split(examples.features, list(parts), dim=1)
    kernels = [Kernel(part, landmarks, 128 if i else 256) for i, part in enumerate(split)]
    pooled = kernels[0].place(split[0])
    return [
        Probes(kernels, Logistic(pooled[~out], labels[~out], classes, variance=15), each)
        for out, *each in zip(left_out, *map(weights, kernels, split), strict=True)
    ]


class Voter(nn.Module):
    """Gives votes (images x classes x voters, the classifier's own first) and nearness."""

    def __init__(self, votes: OwnHead | Probes, nearness: Nearness) -> None:
        super().__init__()
        self.votes, self.nearness = votes, nearness

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        return self.votes(features), self.nearness(features)
