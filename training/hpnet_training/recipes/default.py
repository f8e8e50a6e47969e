"""The default recipe: a small HP-Net that knows the classes, blended votes and a second look.

Everything that judges an answer is fitted on held-out predictions, because a network is nearly
always right about its own training images. docs/training.md gives the reasons for each part.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from hpnet.arrays import Floats
from hpnet_training.bundling.manifest import Trained, precisions_of
from hpnet_training.bundling.records import labels_of
from hpnet_training.config import Config
from hpnet_training.datasets import Dataset, Sample
from hpnet_training.fitting.augmentation import vary_photo
from hpnet_training.heads.cascade import Cascade
from hpnet_training.heads.familiarity import (
    EMPTY_FRAMES,
    GIVEN_UP,
    GIVEN_UP_FROM_SCRATCH,
    Familiarity,
    empty_frame,
)
from hpnet_training.heads.folds import Folds, Votes, cross_vote
from hpnet_training.networks.backbones import Backbone
from hpnet_training.networks.features import embed
from hpnet_training.networks.trunks import SCRATCH, is_tiny
from hpnet_training.recipes import lineup
from hpnet_training.run import Run
from hpnet_training.wrapping.classifier import wrap


def train(dataset: Dataset, config: Config, run: Run) -> Trained:
    wrapped = wrap(dataset, config, run) if config.wraps else None
    classes, aliases = (wrapped.classes, wrapped.aliases) if wrapped else (dataset.classes, {})
    backbones = lineup.build(dataset, config, run, wrapped)
    folds = Folds.of(dataset, backbones)
    samples, labels = folds.samples, labels_of(folds.samples, classes, aliases)
    truth = torch.from_numpy(labels[folds.held])

    clean = embed(backbones, lambda i: samples[i].read(), len(samples), run, "Computing features")
    photos = [] if is_tiny(dataset) else samples
    fitted = []
    for backbone, own, more in zip(
        backbones, clean, _variations(backbones, photos, run), strict=True
    ):
        voter, votes = cross_vote(backbone, own, more, labels, len(classes), folds)
        kept = backbone.finite(own).vetted(votes, lambda each: _accuracy(each.votes, truth))
        if len(more) and kept.fastest != backbone.fastest:
            # Half of what its heads learnt from came from the graph that was just dropped.
            [more] = _variations([kept], photos, run)
            voter, votes = cross_vote(kept, own, more, labels, len(classes), folds)
        fitted.append((kept, voter, votes))
    fitted[1:] = sorted(fitted[1:], key=lambda each: each[0].milliseconds[each[0].fastest])
    backbones = [backbone for backbone, _, _ in fitted]
    held = {p: [v[b.served(p)] for b, _, v in fitted] for p in precisions_of(backbones)}

    served, always_review = next(iter(held.values())), np.isin(classes, config.always_review)
    familiarity = _familiarity(backbones[0], served[0], dataset, run)
    cascade = Cascade(served, truth, familiarity, blend_answers=not wrapped or config.blend)
    return Trained(
        classes=classes,
        aliases=aliases,
        backbones=[backbones[0], None, *backbones[1:]],
        heads=cascade.export([voter for _, voter, _ in fitted], served),
        validation={p: cascade.records(votes, truth, always_review) for p, votes in held.items()},
        held_out=[samples[row] for row in folds.held],
    )


def _accuracy(votes: Tensor, labels: Tensor) -> float:
    return float((votes.sum(dim=2).argmax(dim=1) == labels).float().mean())


def _variations(backbones: Sequence[Backbone], samples: Sequence[Sample], run: Run) -> list[Floats]:
    """For each frozen backbone, the features of every photo as a client might scale and save it."""
    frozen = [each for each in backbones if each.classifier is None]
    nothing = np.zeros(0, np.float32)
    if not (frozen and samples):
        return [nothing] * len(backbones)
    wanted = [backbone.preprocess for backbone in frozen]

    def read(row: int) -> bytes:
        random = np.random.default_rng([run.seed, row])
        return vary_photo(samples[row].read(), wanted, random)

    found = iter(embed(frozen, read, len(samples), run, "Reading variations", fastest_only=True))
    return [next(found)[b.fastest] if b.classifier is None else nothing for b in backbones]


def _familiarity(backbone: Backbone, real: Votes, dataset: Dataset, run: Run) -> Familiarity:
    side = min(dataset.side, 256)
    [found] = embed([backbone], lambda n: empty_frame(n, side), EMPTY_FRAMES, run, "Empty frames")
    empty = torch.from_numpy(np.concatenate(list(found.values())))
    empty = empty[empty.isfinite().all(dim=1)]  # FP16 was vetted on real images only
    given_up = GIVEN_UP_FROM_SCRATCH if backbone.name in SCRATCH else GIVEN_UP
    return Familiarity(real.features, real.nearest, empty, given_up)
