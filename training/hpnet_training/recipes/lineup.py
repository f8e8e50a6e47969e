"""The default recipe's networks: which ones suit the data, and training those that need it."""

import math
from dataclasses import replace

import torch
from torch import nn
from torch.nn.functional import cross_entropy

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

SMALL, STRONG = "mobilenetv3_large_100.ra_in1k", "vit_small_patch14_dinov2.lvd142m"
FINE_TUNE_FROM = 10_000
"""With fewer training images, held-out predictions for all of them are worth more."""


def _size(name: str, dataset: Dataset, config: Config, run: Run) -> int | None:
    # On flowers and TrashNet, DINOv2 is as accurate at 168 pixels as at 224, in half the time.
    small_will_do = name == STRONG and (not run.on_gpu or dataset.longest <= 168)
    return config.size or (168 if small_will_do else None)


def build(dataset: Dataset, config: Config, run: Run, wrapped: Wrapped | None) -> list[Backbone]:
    """The HP-Net, then the classifiers."""
    from_scratch = is_tiny(dataset) and all(
        name.lower() in SCRATCH for name in (() if wrapped else config.classifiers)
    )
    # From scratch, a weaker HP-Net adds nothing to the blend, and an equal one is cheap enough.
    small, strong = ("convnet", "convnet") if from_scratch else (SMALL, STRONG)
    names = [config.hpnet or small, *([] if wrapped else config.classifiers or [strong])]
    fine_tune = config.fine_tune
    if fine_tune is None:
        fine_tune = run.on_gpu and len(dataset.train) >= FINE_TUNE_FROM
    classes, aliases = (wrapped.classes, wrapped.aliases) if wrapped else (dataset.classes, {})
    # Beside an ImageNet classifier, the HP-Net's own ImageNet head beats any that we could fit.
    shared_head = wrapped is not None and wrapped.shares_classes_with(names[0], dataset)

    trunks = [
        build_trunk(name, dataset, _size(name, dataset, config, run), as_is=shared_head)
        for name in names
    ]
    heads: dict[int, nn.Module] = {}
    images = None
    for index, trunk in enumerate(trunks):
        if not shared_head and (fine_tune or not trunk.pretrained):
            if images is None or images.wanted != [trunk.preprocess]:
                labels = labels_of(dataset.train, classes, aliases)
                images = Images(dataset.train, labels, [trunk.preprocess], run)
            heads[index] = _train(trunk, len(classes), images, config.epochs, index)
    run.leave_to_first()

    backbones = [
        replace(
            Backbone.from_trunk(trunk, dataset.train, config.int8 is not False).with_float16(run),
            classifier=nn.Identity() if shared_head else heads.get(index),
            trained=index in heads,
        )
        for index, trunk in enumerate(trunks)
    ]
    return (
        [*backbones, replace(wrapped.backbone, classifier=nn.Identity())] if wrapped else backbones
    )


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
