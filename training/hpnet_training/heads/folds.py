"""Held-out predictions: each image is judged by heads that were fitted without it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor

from hpnet.arrays import Floats, Ints
from hpnet_training.bundling.records import labels_of
from hpnet_training.datasets import Dataset, Sample
from hpnet_training.datasets.relations.duplicates import relate
from hpnet_training.heads.voters import Examples, Nearness, OwnHead, Probes, Voter, fit_probes
from hpnet_training.networks.backbones import Backbone, spread_over_classes

MOST_PROBED = 20_000
"""Training images whose frozen features are fitted. More would want fine-tuning."""
MOST_AS_LANDMARKS = 3_000
"""Training images needed when every network has its own head."""


@dataclass(frozen=True)
class Folds:
    samples: Sequence[Sample]
    numbers: Ints
    """Each image's fold; -1 if it was reviewed or a trunk has learnt it, so it can't validate."""
    families: Ints
    """Related images share a number, and always a fold."""

    @classmethod
    def of(cls, dataset: Dataset, backbones: Sequence[Backbone]) -> Self:
        trained = any(backbone.trained for backbone in backbones)
        probed = any(backbone.classifier is None for backbone in backbones)
        labels = labels_of(dataset.train, dataset.classes)
        train = spread_over_classes(labels, MOST_PROBED if probed else MOST_AS_LANDMARKS)
        both = [*dataset.train, *dataset.validation]
        rows = np.array([*train, *range(len(dataset.train), len(both))])
        # Near-duplicates share a fold, or one would vouch for the other.
        _, families = np.unique(relate([dataset.provenance])[1][rows], return_inverse=True)
        count = 1 if trained else 8 if len(rows) < 4000 else 3
        numbers = np.random.default_rng(0).permutation(families.max() + 1)[families] % count
        numbers[np.isin(families, families[: len(train)][dataset.reviewed[train]])] = -1
        if trained:
            numbers[: len(train)] = -1
        return cls([both[row] for row in rows], numbers, families)

    @property
    def held(self) -> Ints:
        return np.flatnonzero(self.numbers >= 0)


@dataclass(frozen=True)
class Votes:
    """What a backbone makes of held-out images, in one precision."""

    features: Tensor
    votes: Tensor
    nearest: Tensor

    def __getitem__(self, rows: Ints) -> "Votes":
        return Votes(self.features[rows], self.votes[rows], self.nearest[rows])


class CrossVoter:
    """A backbone's voter, and a copy for each fold that was fitted without it."""

    def __init__(self, backbone: Backbone, examples: Examples, rows: Ints, folds: Folds) -> None:
        """`rows` says which of the folds' images each example shows."""
        self._numbers = folds.numbers[folds.held]
        self._tested = np.unique(self._numbers)
        own = slice(examples.originals)
        pooled = examples.features[own, : backbone.parts[0] if backbone.parts else None]
        nearness = Nearness(pooled, examples.labels[own])
        self._same_fold = torch.from_numpy(self._numbers[:, None] == folds.numbers[nearness.rows])
        heads: Sequence[OwnHead | Probes]
        if backbone.classifier is not None:
            heads = [OwnHead(backbone.classifier)] * (len(self._tested) + 1)
        else:
            left_out = [torch.from_numpy(folds.numbers[rows] == n) for n in self._tested]
            heads = fit_probes(examples, backbone.parts, [*left_out, torch.zeros_like(left_out[0])])
        self._without, self.voter = heads[:-1], Voter(heads[-1], nearness)

    def held_out(self, features: Floats) -> Votes:
        """`features` are those of the held-out images."""
        unseen = torch.from_numpy(features)
        tested = [np.flatnonzero(self._numbers == number) for number in self._tested]
        votes = [head(unseen[rows]) for head, rows in zip(self._without, tested, strict=True)]
        nearest = self.voter.nearness(unseen).masked_fill(self._same_fold, -1).amax(dim=1)
        return Votes(unseen, torch.cat(votes)[np.argsort(np.concatenate(tested))], nearest)
