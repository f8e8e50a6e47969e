"""The default recipe: a small HP-Net that knows the classes, blended votes and a second look.

Everything that judges an answer is fitted on held-out predictions, because a network is nearly
always right about its own training images. docs/training.md gives the reasons for each part.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from hpnet.arrays import Floats
from hpnet.bundle.manifest import Precision
from hpnet.inference.decision import record
from hpnet.inference.runtime import Tensors
from hpnet.policy.records import Records
from hpnet_training.bundling.manifest import Part, Trained, precisions_of
from hpnet_training.bundling.records import labels_of
from hpnet_training.config import Config
from hpnet_training.datasets import Dataset, Sample
from hpnet_training.export.conversion import export
from hpnet_training.fitting.augmentation import vary_photo
from hpnet_training.heads.familiarity import (
    EMPTY_FRAMES,
    GIVEN_UP,
    GIVEN_UP_FROM_SCRATCH,
    Familiarity,
    empty_frame,
)
from hpnet_training.heads.probes import Reader
from hpnet_training.heads.stages import FirstLook, HPNetHead, RouteHead, Said, SecondLook, Seen
from hpnet_training.networks.backbones import Backbone, embed
from hpnet_training.networks.trunks import SCRATCH, is_tiny
from hpnet_training.recipes import members as membership
from hpnet_training.recipes.folds import Folds, Reading, cross_read
from hpnet_training.recipes.members import Member
from hpnet_training.run import Run
from hpnet_training.wrapping import classifier


@dataclass(frozen=True)
class _Fitted:
    backbone: Backbone
    reader: Reader
    readings: Mapping[Precision, Reading]

    def at(self, precision: Precision) -> Reading:
        return self.readings[self.backbone.served(precision)]


def train(dataset: Dataset, config: Config, run: Run) -> Trained:
    wrapped = classifier.wrap(dataset, config, run) if config.wraps else None
    classes, aliases = (wrapped.classes, wrapped.aliases) if wrapped else (dataset.classes, {})
    members = membership.build(dataset, config, run, wrapped)
    folds = Folds.of(dataset, members)
    labels = labels_of(folds.samples, classes, aliases)
    truth = torch.from_numpy(labels[folds.held])

    backbones = [member.backbone for member in members]
    samples = folds.samples
    features = embed(
        backbones, lambda i: samples[i].read(), len(samples), run, "Computing features"
    )
    photos = [] if is_tiny(dataset) else samples
    varied = _variations(members, photos, run)
    fitted = []
    for member, clean, more in zip(members, features, varied, strict=True):
        reader, readings = cross_read(member, clean, more, labels, len(classes), folds)
        backbone = member.backbone.finite(clean)
        backbone = backbone.vetted(readings, lambda each: _accuracy(each.votes, truth))
        if len(more) and backbone.fastest != member.backbone.fastest:
            # Half of what its heads learnt from came from the graph that was just dropped.
            [more] = _variations([replace(member, backbone=backbone)], photos, run)
            reader, readings = cross_read(member, clean, more, labels, len(classes), folds)
        fitted.append(_Fitted(backbone, reader, readings))
    hpnet, *classifiers = fitted
    classifiers.sort(key=lambda each: each.backbone.milliseconds[each.backbone.fastest])
    precisions = precisions_of([each.backbone for each in fitted])

    def votes(precision: Precision) -> list[Tensor]:
        context = hpnet.at(precision).votes
        return [context, *(torch.cat([c.at(precision).votes, context], 2) for c in classifiers)]

    def said(precision: Precision) -> list[Said]:
        return [look(each) for look, each in zip(looks, votes(precision), strict=True)]

    served = precisions[0]
    looks = [
        SecondLook(each, truth, blend_answers=route == 0 or not wrapped or config.blend)
        for route, each in enumerate(votes(served))
    ]
    own = hpnet.at(served)
    familiarity = _familiarity(hpnet.backbone, own, dataset, run)
    first = FirstLook(own.votes, own.nearest, truth, said(served), looks[0].blend, familiarity)

    def records(precision: Precision) -> Records:
        seen = _arrays(first(**vars(hpnet.at(precision))))
        routes = [_arrays(each) for each in said(precision)]
        return record(truth.numpy(), seen, routes, np.isin(classes, config.always_review))

    context = {"context": own.votes.numpy()}
    routes = [Part(None, export(looks[0], context, Said._fields))]
    for each, look in zip(classifiers, looks[1:], strict=True):
        inputs = {"features": each.at(served).features.numpy()} | context
        routes.append(
            Part(each.backbone, export(RouteHead(each.reader, look), inputs, Said._fields))
        )
    head = export(HPNetHead(hpnet.reader, first), {"features": own.features.numpy()}, Seen._fields)
    return Trained(
        classes=classes,
        aliases=aliases,
        hpnet=Part(hpnet.backbone, head),
        routes=routes,
        validation={precision: records(precision) for precision in precisions},
        held_out=[samples[row] for row in folds.held],
    )


def _arrays(outputs: Said | Seen) -> Tensors:
    return {name: tensor.numpy() for name, tensor in outputs._asdict().items()}


def _accuracy(votes: Tensor, labels: Tensor) -> float:
    return float((votes.sum(dim=2).argmax(dim=1) == labels).float().mean())


def _variations(members: Sequence[Member], samples: Sequence[Sample], run: Run) -> list[Floats]:
    """For each frozen member, the features of every photo as a client might scale and save it."""
    frozen = [member.backbone for member in members if member.head is None]
    nothing = np.zeros(0, np.float32)
    if not (frozen and samples):
        return [nothing] * len(members)
    wanted = [backbone.preprocess for backbone in frozen]

    def read(row: int) -> bytes:
        random = np.random.default_rng([run.seed, row])
        return vary_photo(samples[row].read(), wanted, random)

    found = iter(embed(frozen, read, len(samples), run, "Reading variations", fastest_only=True))
    return [next(found)[m.backbone.fastest] if m.head is None else nothing for m in members]


def _familiarity(backbone: Backbone, real: Reading, dataset: Dataset, run: Run) -> Familiarity:
    side = min(dataset.side, 256)
    [found] = embed([backbone], lambda n: empty_frame(n, side), EMPTY_FRAMES, run, "Empty frames")
    empty = torch.from_numpy(np.concatenate(list(found.values())))
    empty = empty[empty.isfinite().all(dim=1)]  # FP16 was vetted on real images only
    given_up = GIVEN_UP_FROM_SCRATCH if backbone.name in SCRATCH else GIVEN_UP
    return Familiarity(real.features, real.nearest, empty, given_up)
