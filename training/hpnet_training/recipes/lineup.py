"""The default recipe's networks: which ones suit the data, and training those that need it."""

import math
from dataclasses import dataclass, replace
from itertools import chain, islice, starmap

import torch
from torch import nn
from torch.nn.functional import cross_entropy, pad

from hpnet_training.bundling.records import labels_of
from hpnet_training.config import Config
from hpnet_training.datasets import Dataset
from hpnet_training.fitting.batches import Images
from hpnet_training.fitting.loop import Phase, fit
from hpnet_training.networks.backbones import Backbone, check_exportable
from hpnet_training.networks.trunks import SCRATCH, Trunk, build_trunk, is_tiny
from hpnet_training.progress import say
from hpnet_training.run import Run
from hpnet_training.wrapping.classifier import Wrapped

QUICK, SMALL = "mobilenetv4_conv_small.e2400_r224_in1k", "mobilenetv3_large_100.ra_in1k"
STRONG, LARGE = "vit_small_patch14_dinov2.lvd142m", "vit_base_patch14_dinov2.lvd142m"
FINE_TUNE_FROM = 10_000
"""With fewer training images, held-out predictions for all of them are worth more."""


Network = tuple[str, int | None]
"""A name, and the side of its input."""


@dataclass(frozen=True)
class Lineup:
    """The networks to choose a chain from: one HP-Net, perhaps the optional route, and the rest."""

    hpnets: list[Backbone]
    optional: list[Backbone]
    routes: list[Backbone]

    def chains(self) -> list[list[Backbone]]:
        """Each has its routes in order of cost."""
        middles = [*([each] for each in self.optional), []]
        return [
            [hpnet, *sorted([*middle, *self.routes], key=lambda route: route.time)]
            for middle in middles
            for hpnet in self.hpnets
        ]


def _networks(dataset: Dataset, config: Config, run: Run, choose: bool) -> list[list[Network]]:
    """The names behind a `Lineup`. Without `choose` they make a single chain."""
    size, given = config.size, [] if config.wraps else config.classifiers
    if is_tiny(dataset) and not config.thorough and all(n.lower() in SCRATCH for n in given):
        # From scratch, a weaker HP-Net adds nothing to the blend, and an equal one is cheap enough.
        routes = given or ([] if config.wraps else ["convnet"])
        return [[(config.hpnet or "convnet", size)], [], [(name, size) for name in routes]]
    # On flowers and TrashNet, DINOv2 is as accurate at 168 pixels as at 224, in half the time.
    dino = size or (224 if run.on_gpu and dataset.longest > 168 else 168)
    choose &= size is None
    own = [] if given or config.wraps else [STRONG, LARGE] if config.thorough else [STRONG]
    hpnets: list[Network] = [(config.hpnet or SMALL, size)]
    if choose and not config.hpnet:
        # The larger network is worth its time only where the classifier may need its help.
        hpnets = [(QUICK, 160), (QUICK, 224) if own else (SMALL, None)]
    return [
        hpnets,
        [(STRONG, 112)] if choose and own == [STRONG] else [],
        [(name, dino if name in (STRONG, LARGE) else size) for name in given or own],
    ]


def build(dataset: Dataset, config: Config, run: Run, wrapped: Wrapped | None) -> Lineup:
    fine_tune = config.fine_tune
    if fine_tune is None:
        fine_tune = run.on_gpu and len(dataset.train) >= FINE_TUNE_FROM
    classes, aliases = (wrapped.classes, wrapped.aliases) if wrapped else (dataset.classes, {})
    groups = _networks(dataset, config, run, choose=not (fine_tune or wrapped))
    # Beside an ImageNet classifier, the HP-Net's own ImageNet head beats any that we could fit.
    shared_head = wrapped is not None and wrapped.shares_classes_with(groups[0][0][0], dataset)

    trunks = [build_trunk(name, dataset, side, as_is=shared_head) for name, side in chain(*groups)]
    heads: dict[int, nn.Module] = {}
    images = None
    for index, trunk in enumerate(trunks):
        if shared_head:
            heads[index] = nn.Identity()
        elif fine_tune or not trunk.pretrained:
            if images is None or images.wanted != [trunk.preprocess]:
                labels = labels_of(dataset.train, classes, aliases)
                images = Images(dataset.train, labels, [trunk.preprocess], run)
            heads[index] = head = _train(trunk, len(classes), images, config.epochs, index)
            if index == 0 and not trunk.pretrained:  # for its test of familiarity
                trunk.cpu().eval().tap()
                heads[index] = _widened(head, trunk.width)
        else:
            trunk.tap()
    run.leave_to_first()

    def exported(index: int, trunk: Trunk) -> Backbone:
        # For this network, drawings give ranges as good as those of flowers, TrashNet and ELPV.
        drawn = trunk.name == QUICK and index not in heads
        made = Backbone.from_trunk(trunk, dataset.train, config.int8 is not False, drawn)
        trained = index in heads and not shared_head
        return replace(made.with_float16(run), classifier=heads.get(index), trained=trained)

    backbones = starmap(exported, enumerate(trunks))
    hpnets, optional, routes = (list(islice(backbones, len(group))) for group in groups)
    own = [replace(wrapped.backbone, classifier=nn.Identity())] if wrapped else []
    return Lineup(hpnets, optional, routes + own)


def _widened(head: nn.Linear, width: int) -> nn.Linear:
    """The same head, for features that go on beyond those that it has learnt from."""
    wide = nn.Linear(width, head.out_features).requires_grad_(False)
    wide.weight[:], wide.bias[:] = pad(head.weight, (0, width - head.in_features)), head.bias
    return wide


def _train(trunk: Trunk, classes: int, images: Images, epochs: int | None, index: int) -> nn.Linear:
    """Train the trunk, and return its class head."""
    check_exportable(trunk)
    head = nn.Linear(trunk.width, classes)
    network = nn.Sequential(trunk, nn.Dropout(0.2), head)
    if trunk.pretrained:
        transformer = any(isinstance(layer, nn.LayerNorm) for layer in trunk.modules())
        batch_size, trunk_rate, head_rate = 32, 1e-5 if transformer else 2e-4, 2e-3
        epochs = epochs or (10 if images.run.on_gpu else 4)
    else:
        batch_size, trunk_rate, head_rate = min(128, max(len(images) // 16, 16)), 4e-3, 4e-3
        for_1000_steps = math.ceil(1000 * batch_size / len(images))
        epochs = epochs or min(max(for_1000_steps, 30 if images.run.on_gpu else 8), 50)
    say(f"Training {trunk.name}. Epochs: {epochs}.")
    forward = images.run.place(network)
    groups = [
        {"params": trunk.parameters(), "lr": trunk_rate},
        {"params": head.parameters(), "lr": head_rate},
    ]

    def rate(done: float) -> float:
        progress = done / epochs
        return min(0.05 + progress / 0.1, (1 - progress) / 0.9, 1)

    phase = Phase(
        name="Training the HP-Net" if index == 0 else f"Training classifier {index}",
        modules=[network],
        optimisers=[torch.optim.AdamW(groups, weight_decay=0.05, fused=True)],
        losses=lambda batch: [cross_entropy(forward(batch.views[0]).float(), batch.labels)],
        epochs=epochs,
        batch_size=batch_size,
        rate=rate,
    )
    fit(phase, images)
    return head.cpu().requires_grad_(False)
