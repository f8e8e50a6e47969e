"""From one trunk's features to votes on the class, and to how familiar the image is."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from hpnet_training.heads.logistic import Logistic
from hpnet_training.networks.backbones import spread_over_classes

MOST_LANDMARKS = 2048
_SHARPNESS = 1.5
_RIDGE = 0.1
_VOTE_SCALE = 8.0
"""Brings the regression's estimates of a one-hot vector to the scale of logits."""


def _directions(unit: Tensor, most: int) -> Tensor:
    """Those in which the rows vary most, as columns."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        directions: Tensor = torch.svd_lowrank(unit, min(most, *unit.shape), niter=3)[2]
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
    basis: Tensor
    points: Tensor

    def __init__(self, part: Tensor, landmarks: Sequence[int], dimensions: int) -> None:
        super().__init__()
        deviation, mean = torch.std_mean(part, dim=0, correction=0)
        scale = deviation + 0.1 * deviation.mean() + 1e-9  # a channel that hardly varies is noise
        directions = _directions(F.normalize((part - mean) / scale), dimensions)
        self.register_buffer("mean", mean)
        self.register_buffer("basis", directions / scale[:, None])
        self.register_buffer("points", self.place(part[landmarks]).T.contiguous())

    def place(self, part: Tensor) -> Tensor:
        return F.normalize((part - self.mean) @ self.basis)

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
    labels, own = examples.labels, slice(examples.originals)
    landmarks = spread_over_classes(labels[own].numpy(), MOST_LANDMARKS)
    kernels, places, weights = [], [], []
    for index, part in enumerate(torch.split(examples.features, list(parts), dim=1)):
        kernels.append(kernel := Kernel(part[own], landmarks, 128 if index else 256))
        places.append(kernel.place(part))
        weights.append(_ridge(kernel, places[-1], examples, left_out))
    return [
        Probes(
            kernels, Logistic(places[0][~out], labels[~out], examples.classes, variance=15), each
        )
        for out, *each in zip(left_out, *weights, strict=True)
    ]


def _ridge(
    kernel: Kernel, places: Tensor, examples: Examples, left_out: Sequence[Tensor]
) -> Tensor:
    """Kernel ridge regression onto the classes, spanned by the landmarks (Nystrom's method).

    Its sums are taken once, and each mask's rows are taken out of them again. The large arrays are
    reused, because a new one for each mask leaves a gigabyte of holes in the heap.
    """
    size, classes = kernel.points.shape[1], examples.classes
    weights = torch.empty(len(left_out), size, classes)
    system, part, factor = torch.zeros(3, size, size, dtype=torch.float64).mT

    def add(rows: Tensor, to: Tensor, sign: int) -> Tensor:
        moments = torch.zeros(classes, size, dtype=torch.float64)
        for some in torch.split(rows.nonzero()[:, 0], 256):
            similar = kernel(places[some]).double()
            to.addmm_(similar.T, similar, alpha=sign)
            moments.index_add_(0, examples.labels[some], similar, alpha=sign)
        return (moments - moments.mean(dim=0)).T

    system.add_(kernel(kernel.points.T), alpha=_RIDGE)
    system.diagonal().add_(1e-3 * _RIDGE)  # for landmarks that coincide
    moments = add(torch.ones(len(places), dtype=torch.bool), system, 1)
    for index, out in enumerate(left_out):
        kept = moments + add(out, part.copy_(system), -1)
        torch.linalg.cholesky(part, out=factor)
        half = torch.linalg.solve_triangular(factor, kept, upper=False)
        weights[index] = _VOTE_SCALE * torch.linalg.solve_triangular(factor.T, half, upper=True)
    return weights


class Voter(nn.Module):
    """Gives votes (images x classes x voters, the classifier's own first) and nearness."""

    def __init__(self, votes: OwnHead | Probes, nearness: Nearness) -> None:
        super().__init__()
        self.votes, self.nearness = votes, nearness

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        return self.votes(features), self.nearness(features)
