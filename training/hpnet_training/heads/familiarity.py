"""Telling images that are unlike the training set: other things, blank frames and noise."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from hpnet_training.heads.logistic import Logistic, minimise

GIVEN_UP = 0.01
"""The share of real images that lies beyond the limit of familiarity."""
GIVEN_UP_FROM_SCRATCH = 0.003
"""A network that knows only the user's classes can tell less from distance, so less is spent."""
EMPTY_FRAMES = 512
SCENES = 2048
"""At most. More than there are real images beside them teach little."""
_GIVEN_UP_TO_A_PROBE = 0.003
_LEAST_SCENE_ODDS = -3.0
"""Log-odds of 1 to 20. To let a photo through is worse than to ask a person."""
_HIDDEN_UNITS = 32


class Emptiness(nn.Module):
    """The log-odds that a frame is blank or noise."""

    def __init__(self, real: Tensor, empty: Tensor) -> None:
        super().__init__()
        labels, weights = _real_or_drawn(real, empty)
        signals = F.normalize(torch.cat([real, empty]))
        self.logistic = Logistic(signals, labels, 2, variance=20, weights=weights)

    def forward(self, features: Tensor) -> Tensor:
        return _odds(self.logistic(F.normalize(features)))


class Scenery(nn.Module):
    """The log-odds that an image is a scene. Scenes lie on every side of the real images, so no
    plane divides the two, and this probe has a hidden layer."""

    mean: Tensor
    scale: Tensor

    def __init__(self, real: Tensor, scenes: Tensor) -> None:
        super().__init__()
        signals = torch.cat([real, scenes])
        labels, weights = _real_or_drawn(real, scenes)
        deviation = real.std(dim=0, correction=0)
        self.register_buffer("mean", real.mean(dim=0))
        self.register_buffer("scale", deviation + 0.1 * signals.std(dim=0).mean() + 1e-6)
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(0)
            self.layers = nn.Sequential(
                nn.Linear(real.shape[1], _HIDDEN_UNITS), nn.ReLU(), nn.Linear(_HIDDEN_UNITS, 2)
            )
        standard = self._standard(signals)

        def loss() -> Tensor:
            misfit = F.cross_entropy(self.layers(standard), labels, weights, reduction="sum")
            penalty = sum(each.square().sum() for each in self.parameters())
            return (misfit + penalty / 2) / len(labels)

        minimise(self, loss)

    def _standard(self, features: Tensor) -> Tensor:
        return (features - self.mean) / self.scale

    def forward(self, features: Tensor) -> Tensor:
        return _odds(self.layers(self._standard(features)))


def _real_or_drawn(real: Tensor, drawn: Tensor) -> tuple[Tensor, Tensor]:
    """The labels of both, end to end, and the weights of the two classes."""
    labels = torch.cat([torch.zeros(len(real)), torch.ones(len(drawn))]).long()
    return labels, torch.tensor([1.0, max(len(real) / len(drawn), 1)])


def _odds(logits: Tensor) -> Tensor:
    real, drawn = logits.unbind(dim=1)
    return drawn - real


class Familiarity(nn.Module):
    """Distance finds other things. It passes blank frames when the training photos have plain
    backgrounds, and photos when a network knows only tiny images, so probes look for those."""

    def __init__(
        self,
        features: Tensor,
        nearest: Tensor,
        empty: Tensor,
        given_up: float,
        scenes: Tensor | None = None,
    ) -> None:
        """`features` and `nearest` are of held-out images. `empty` and `scenes` are features."""
        super().__init__()
        self.least_nearness = float(nearest.quantile(given_up, interpolation="lower")) - 1e-3
        self.probes, self.limits = nn.ModuleList(), list[float]()
        fitted, spare = features[::2], features[1::2]
        self._add(Emptiness(fitted, empty), spare, least=0)
        if scenes is not None:
            self._add(Scenery(fitted, scenes), spare, least=_LEAST_SCENE_ODDS)

    def _add(self, probe: nn.Module, spare: Tensor, least: float) -> None:
        """Where real images look like drawn ones, as bare surfaces or tiny photos do, they come
        first."""
        odds = torch.cat([probe(spare), torch.tensor([float(least)])])
        most = float(odds.quantile(1 - _GIVEN_UP_TO_A_PROBE, interpolation="higher"))
        self.probes.append(probe)
        self.limits.append(max(most, least) + 1e-3)

    def forward(self, features: Tensor, nearest: Tensor) -> Tensor:
        """Which images are unfamiliar."""
        unfamiliar = nearest < self.least_nearness
        for probe, limit in zip(self.probes, self.limits, strict=True):
            unfamiliar = unfamiliar | (probe(features) > limit)
        return unfamiliar
