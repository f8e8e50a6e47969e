"""The recipe of Wang and Vasconcelos, "Towards Realistic Predictors" (ECCV 2018)."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from hpnet.bundle.manifest import Precision
from hpnet.inference.decision import record
from hpnet.policy.records import Records
from hpnet_training.bundling.budget import Planner
from hpnet_training.bundling.manifest import Trained, precisions_of
from hpnet_training.bundling.precisions import vetted
from hpnet_training.bundling.records import labels_of
from hpnet_training.datasets import Dataset
from hpnet_training.export.conversion import export
from hpnet_training.fitting.batches import Batch, Images
from hpnet_training.fitting.loop import Phase, fit, infer
from hpnet_training.fitting.losses import classifier_loss, hardness_loss
from hpnet_training.networks.backbones import Backbone, check_exportable
from hpnet_training.networks.features import embed, originals
from hpnet_training.networks.trunks import Trunk, build_trunk, is_tiny
from hpnet_training.progress import say
from hpnet_training.run import Run


@dataclass(frozen=True, kw_only=True)
class Schedule:
    """Section 4.2 of the paper: SGD with momentum 0.9 and a stepped learning rate."""

    epochs: int
    epochs_on_cpu: int
    """The paper's schedule takes hours to days without a GPU."""
    batch_size: int
    classifier_rate: float
    hpnet_rate: float
    decay: float
    decay_every: int
    warm_up: float = 0
    """Over so many epochs the rates rise from zero. The paper has none."""
    adam: bool = False
    """For the HP-Net, as in the authors' code."""

    def rate(self, epochs_done: float) -> float:
        risen = epochs_done / self.warm_up if epochs_done < self.warm_up else 1
        return risen * self.decay ** int(epochs_done // self.decay_every)

    def suited(self, images: int, epochs: int | None, run: Run) -> "Schedule":
        """The schedule for this machine, and for fewer images than fill 16 of its batches."""
        batch_size = min(self.batch_size, max(images // 16, 16))
        smaller = batch_size / self.batch_size
        affordable = min(round(self.epochs_on_cpu / smaller**0.5), self.epochs)
        return replace(
            self,
            epochs=epochs or (self.epochs if run.on_gpu else affordable),
            batch_size=batch_size,
            classifier_rate=self.classifier_rate * smaller**0.5,
            hpnet_rate=self.hpnet_rate * smaller**0.5 if self.adam else self.hpnet_rate,
        )


MNIST = Schedule(
    epochs=100,
    epochs_on_cpu=10,
    batch_size=256,
    classifier_rate=0.1,
    hpnet_rate=1e-3,
    decay=0.95,
    decay_every=1,
)
FROM_SCRATCH = replace(MNIST, warm_up=1, adam=True, hpnet_rate=5e-3)
"""The best of a few on held-out images. At the paper's rate with SGD, an HP-Net hardly learns."""
MIT67 = Schedule(
    epochs=50,
    epochs_on_cpu=5,
    batch_size=32,
    classifier_rate=1e-3,
    hpnet_rate=1e-4,
    decay=0.1,
    decay_every=10,
)

KEPT = 0.95
"""F' is fine-tuned on this share of the training images, the easiest."""
REALISTIC_RATE = 1e-4
_STANDARDISING_IMAGES = 500


def hardness_head(trunk: Trunk) -> nn.Sequential:
    """Fig. 5: blocks of BatchNorm, ReLU and dropout between linear layers, down to one logit."""
    hidden = [512, 128] if trunk.pretrained and not trunk.name.startswith("vgg") else [128]
    layers: list[nn.Module] = []
    for before, after in zip([trunk.width, *hidden], [*hidden, 1], strict=True):
        layers += [nn.BatchNorm1d(before), nn.ReLU(), nn.Dropout(0.5), nn.Linear(before, after)]
    return nn.Sequential(*layers, nn.Flatten(0))


def standardise(trunks: Sequence[Trunk], images: Images) -> None:
    """Section 4.1, for trunks with no statistics of their own. Off centre, they learn slowly."""
    rows = np.arange(0, len(images), math.ceil(len(images) / _STANDARDISING_IMAGES))
    for view, trunk in enumerate(trunks):
        if not trunk.pretrained:
            [batch] = images.batches([(rows, None)])
            trunk.standardise(batch.views[view])


def sgd(module: nn.Module, rate: float) -> torch.optim.SGD:
    return torch.optim.SGD(module.parameters(), rate, momentum=0.9)


def adam(module: nn.Module, rate: float) -> torch.optim.Adam:
    return torch.optim.Adam(module.parameters(), rate)


def train_jointly(
    classifier: nn.Module,
    hpnet: nn.Module,
    images: Images,
    schedule: Schedule,
    after_epoch: Callable[[int], None] | None = None,
) -> Tensor:
    """Step 1: on every batch the classifier steps on Eq. 2, and then the HP-Net on Eq. 3.

    Returns both losses by epoch.
    """
    classify, judge = images.run.place(classifier), images.run.place(hpnet)

    def losses(batch: Batch) -> Sequence[Tensor]:
        logits, hardness = classify(batch.views[0]).float(), judge(batch.views[1]).float()
        return (
            classifier_loss(logits, batch.labels, hardness.sigmoid()),
            hardness_loss(hardness, logits, batch.labels),
        )

    phase = Phase(
        name="Training the pair",
        modules=[classifier, hpnet],
        optimisers=[
            sgd(classifier, schedule.classifier_rate),
            (adam if schedule.adam else sgd)(hpnet, schedule.hpnet_rate),
        ],
        losses=losses,
        epochs=schedule.epochs,
        batch_size=schedule.batch_size,
        rate=schedule.rate,
        after_epoch=after_epoch,
    )
    return fit(phase, images)


def make_realistic(
    classifier: nn.Module, hpnet: nn.Module, images: Images, schedule: Schedule
) -> None:
    """Steps 2 and 3: F' is F fine-tuned on the images that the fixed HP-Net accepts."""
    order = infer(hpnet, images, 1, "Scoring hardness").argsort(stable=True).numpy()
    classify = images.run.place(classifier)
    phase = Phase(
        name="Fine-tuning on accepted images",
        modules=[classifier],
        optimisers=[sgd(classifier, REALISTIC_RATE)],
        losses=lambda batch: [cross_entropy(classify(batch.views[0]).float(), batch.labels)],
        epochs=math.ceil(schedule.epochs / 10),
        batch_size=schedule.batch_size,
        rate=lambda _: 1,
    )
    fit(phase, images, np.sort(order[: math.ceil(KEPT * len(order))]))


def train(dataset: Dataset, planner: Planner, run: Run) -> Trained:
    config = planner.config
    [name] = config.classifiers or ["kerasnet" if is_tiny(dataset) else "resnet50.tv_in1k"]
    trunk = build_trunk(name, dataset, config.size)
    # The paper's best pairs share an architecture, and its heads sit on the 1000-way layer.
    judge = build_trunk(config.hpnet or name, dataset, config.size, keep_head=True)
    for each in {trunk.name: trunk, judge.name: judge}.values():
        check_exportable(each)
    classes, hardness = nn.Linear(trunk.width, len(dataset.classes)), hardness_head(judge)

    # Adam's rate is for random weights, and would wipe out what a pretrained HP-Net knows.
    schedule = MIT67 if trunk.pretrained else MNIST if judge.pretrained else FROM_SCRATCH
    schedule = schedule.suited(len(dataset.train), config.epochs, run)
    say(f"Training {trunk.name} with a {judge.name} HP-Net. Epochs: {schedule.epochs}.")
    labels = labels_of(dataset.train, dataset.classes)
    images = Images(dataset.train, labels, [trunk.preprocess, judge.preprocess], run, paper=True)
    standardise([trunk, judge], images)
    classifier, hpnet = nn.Sequential(trunk, classes), nn.Sequential(judge, hardness)
    train_jointly(classifier, hpnet, images, schedule)
    make_realistic(classifier, hpnet, images, schedule)
    run.leave_to_first()

    heads = nn.Sequential(hardness, nn.Sigmoid()), nn.Sequential(classes, nn.Softmax(dim=1))
    return _export([judge, trunk], [head.cpu().eval() for head in heads], dataset, planner, run)


def _export(
    trunks: list[Trunk], heads: list[nn.Sequential], dataset: Dataset, planner: Planner, run: Run
) -> Trained:
    config, held = planner.config, dataset.validation
    labels = labels_of(held, dataset.classes)
    backbones = [
        Backbone.from_trunk(t, dataset.train, config.int8 is not False).with_float16(run)
        for t in trunks
    ]
    features = embed(backbones, originals(held), run, "Validating")

    def records(precision: Precision) -> Records:
        hardness, probabilities = (
            head(torch.from_numpy(found[backbone.served(precision)])).detach().numpy()
            for head, found, backbone in zip(heads, features, backbones, strict=True)
        )
        seen, said = {"hardness": hardness}, {"probabilities": probabilities}
        return record(labels, seen, [said], np.isin(dataset.classes, config.always_review))

    while fewer := vetted(backbones, features, records, [1], planner):
        backbones = fewer
    exported = [
        export(head, {"features": found["float32"]}, [name])
        for head, found, name in zip(heads, features, ["hardness", "probabilities"], strict=True)
    ]
    return Trained(
        classes=dataset.classes,
        backbones=backbones,
        heads=lambda: exported,
        validation={precision: records(precision) for precision in precisions_of(backbones)},
        held_out=held,
    )
