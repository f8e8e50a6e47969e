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
        masks = [torch.from_numpy(folds.numbers[rows] == number) for number in self._tested]
        if len(masks) > 1:  # with one fold, the voter that was judged is the one to serve
            masks.append(torch.zeros_like(masks[0]))
        heads: Sequence[OwnHead | Probes] = (
            fit_probes(examples, backbone.parts, masks)
            if backbone.classifier is None
            else [OwnHead(backbone.classifier)] * len(masks)
        )
        own = slice(examples.originals)
        pooled = examples.features[own, : backbone.parts[0] if backbone.parts else None]
        self._voters = [
            Voter(head, Nearness(pooled[~out[own]], examples.labels[own][~out[own]]))
            for head, out in zip(heads, masks, strict=True)
        ]
        self.voter = self._voters[-1]

    def held_out(self, features: Floats) -> Votes:
        """`features` are those of the held-out images."""
        unseen = torch.from_numpy(features)
        tested = [np.flatnonzero(self._numbers == number) for number in self._tested]
        said = [voter(unseen[rows]) for voter, rows in zip(self._voters, tested, strict=False)]
        order = np.argsort(np.concatenate(tested))
        return Votes(unseen, *(torch.cat(column)[order] for column in zip(*said, strict=True)))
