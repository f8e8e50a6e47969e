"""Held-out predictions: each image is judged by heads that were fitted without it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor

from hpnet.arrays import Floats, Ints
from hpnet.bundle.manifest import Precision
from hpnet_training.bundling.records import labels_of
from hpnet_training.datasets import Dataset, Sample
from hpnet_training.datasets.relations.duplicates import relate
from hpnet_training.heads.voters import OwnHead, Probes, Voter
from hpnet_training.networks.backbones import Backbone, Features, spread_over_classes
from hpnet_training.progress import track

MOST_PROBED = 20_000
"""Training images whose frozen features are fitted. More would want fine-tuning."""
MOST_AS_LANDMARKS = 3_000
"""Training images needed when every network has its own head."""


@dataclass(frozen=True)
class Folds:
    samples: Sequence[Sample]
    numbers: Ints
    """Each image's fold; -1 if it was reviewed or a trunk has learnt it, so it can't validate."""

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
        return cls([both[row] for row in rows], numbers)

    @property
    def held(self) -> Ints:
        return np.flatnonzero(self.numbers >= 0)


@dataclass(frozen=True)
class Votes:
    """What a backbone makes of the held-out images, in one precision."""

    features: Tensor
    votes: Tensor
    nearest: Tensor


def cross_vote(
    backbone: Backbone, features: Features, varied: Floats, labels: Ints, classes: int, folds: Folds
) -> tuple[Voter, dict[Precision, Votes]]:
    """The backbone's voter fitted on every image, and its held-out votes."""

    def fitted(rows: Ints) -> Voter:
        clean = torch.from_numpy(features["float32"][rows])
        if backbone.classifier is not None:
            return OwnHead(backbone.classifier, clean, torch.from_numpy(labels[rows]))
        more = torch.from_numpy(varied[rows]) if len(varied) else clean[:0]
        return Probes(clean, more, torch.from_numpy(labels[rows]), classes)

    parts: dict[Precision, list[tuple[Tensor, ...]]] = {precision: [] for precision in features}
    tested = [np.flatnonzero(folds.numbers == n) for n in np.unique(folds.numbers[folds.held])]
    for rows in track(tested, f"Fitting heads on {backbone.name}"):
        voter = fitted(np.setdiff1d(np.arange(len(labels)), rows))
        for precision, values in features.items():
            unseen = torch.from_numpy(values[rows])
            parts[precision].append((unseen, *voter.vote(unseen)))
    order = np.argsort(np.concatenate(tested))
    held_out = {
        precision: Votes(*(torch.cat(column)[order] for column in zip(*each, strict=True)))
        for precision, each in parts.items()
    }
    # With one fold, the voter that was judged is the one to serve.
    return voter if len(tested) == 1 else fitted(np.arange(len(labels))), held_out
