"""A classifier that the user brings, kept as it is: from ONNX, transformers or timm."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hpnet.arrays import Ints
from hpnet.errors import TrainingError
from hpnet.policy.promises import percent
from hpnet_training.bundling.records import labels_of
from hpnet_training.config import TIMM, Config
from hpnet_training.datasets import Dataset, Sample
from hpnet_training.datasets.notes import some
from hpnet_training.networks.backbones import Backbone, examples, spread, spread_over_classes
from hpnet_training.networks.features import embed, originals
from hpnet_training.networks.trunks import Trunk, build_trunk, own_trunk
from hpnet_training.progress import say
from hpnet_training.run import Run
from hpnet_training.wrapping import hugging_face, imagenet
from hpnet_training.wrapping.adaptation import Classifier
from hpnet_training.wrapping.descriptions import (
    USUAL_SCALINGS,
    Wishes,
    check_order,
    find_aliases,
    read_labels,
    read_wishes,
)
from hpnet_training.wrapping.swaps import LEAST_IMAGES, swapped

_TRIAL_IMAGES = 300
_IMAGES_OF_A_SUSPECT = 30


@dataclass(frozen=True)
class Wrapped:
    backbone: Backbone
    """Its features are its logits."""
    classes: tuple[str, ...]
    aliases: dict[str, str]

    def shares_classes_with(self, name: str, dataset: Dataset) -> bool:
        """Whether the pretrained model's own head answers in these classes, in this order."""
        trunk = build_trunk(name, dataset, None, as_is=True)
        if not trunk.pretrained or trunk.width != len(self.classes):
            return False
        trial = [dataset.train[row] for row in spread(len(dataset.train), 32)]
        answers = trunk.apply_to(examples(trial, trunk.preprocess)).argmax(axis=1)
        return bool(np.mean(answers == labels_of(trial, self.classes, self.aliases)) > 0.25)


def wrap(dataset: Dataset, config: Config, run: Run) -> Wrapped:
    """Load the classifier, and stop if its answers show that it is described wrongly."""
    [name], int8 = config.classifiers, bool(config.int8)
    own: Classifier | Trunk
    if config.own_file:
        own = Classifier.load(Path(name))
        named = own.signature.classes
    elif config.from_transformers:
        own, named = hugging_face.load(name)
    else:
        own = own_trunk(name.removeprefix(TIMM), config.size)
        named = imagenet.classes_of(own.name)
    source, classes = config.labels or Path(name), _classes(name, named, config)
    aliases = find_aliases(dataset.classes, classes, source, imagenet.wordnet_ids(classes))
    if unknown := set(config.always_review) - set(classes):
        raise TrainingError(f"--always-review names no class in {source}: {min(unknown)!r}.")
    if isinstance(own, Classifier):
        labels = labels_of(dataset.train, classes, aliases)
        wishes = _wishes(own, config, dataset.train, labels, len(classes))
        images = examples(dataset.train, wishes.preprocess)
        graph = own.adapt(wishes, images, len(classes))
        backbone = Backbone.from_graph(Path(name).name, wishes.preprocess, graph, images, int8)
    else:
        backbone = Backbone.from_trunk(own, dataset.train, int8)
    wrapped = Wrapped(backbone, classes, aliases)
    _try(wrapped, [*dataset.train, *dataset.validation], source, run)
    return wrapped


def _classes(name: str, named: tuple[str, ...], config: Config) -> tuple[str, ...]:
    model = Path(name).name
    if config.labels:
        classes = read_labels(config.labels)
        if named and (config.own_file or config.from_transformers):  # timm only infers its names
            check_order(classes, str(config.labels), named, model)
        return classes
    if not named:
        raise TrainingError(
            f"{model} doesn't name its classes. Give --labels a text file with one name a line, in "
            "the order of the outputs."
        )
    return named


def _wishes(
    own: Classifier, config: Config, samples: Sequence[Sample], labels: Ints, classes: int
) -> Wishes:
    """Where neither the user nor the file says how pixels are scaled, the best usual way."""
    given = read_wishes(config.preprocess) if config.preprocess else Wishes()
    wishes = own.signature.settle(given)
    if not (config.preprocess or own.signature.tells_scaling):
        images = examples(samples, wishes.preprocess)
        truth = labels[spread(len(samples), len(images))]
        options = [Wishes(**vars(wishes) | each) for each in USUAL_SCALINGS[wishes.channels]]
        wishes = max(options, key=lambda each: (own.answers(each, images, classes) == truth).sum())
        say(
            f"{own.signature.file} doesn't say how it scales pixels. Of {len(options)} usual ways, "
            "this one suits it best. If it was trained otherwise, give --preprocess."
        )
    shown = wishes.model_dump_json(include={"size", "layout", "channels", "scale", "mean", "std"})
    say(f"{own.signature.file} gets its images as {shown}.")
    return wishes


def _try(wrapped: Wrapped, samples: Sequence[Sample], source: Path, run: Run) -> None:
    backbone, classes = wrapped.backbone, wrapped.classes
    every = labels_of(samples, classes, wrapped.aliases)

    def answer(rows: Sequence[int], name: str) -> Ints:
        pictures = originals([samples[row] for row in rows])
        [found] = embed([backbone.only("float32")], pictures, run, name)
        if (width := found["float32"].shape[1]) != len(classes):
            raise TrainingError(
                f"{backbone.name} has {width} outputs, and {source} names {len(classes)} classes. "
                "Give one a line, in the order of the outputs."
            )
        return np.asarray(found["float32"].argmax(axis=1))

    rows = spread_over_classes(every, _TRIAL_IMAGES)
    labels, answers = every[rows], answer(rows, "Trying it")
    accuracy = float(np.mean(answers == labels))
    say(f"{backbone.name} is right on {percent(accuracy)} of {len(rows)} images.")

    # Among many classes each has few images in the trial, so a suspicion is checked on more.
    if suspects := swapped(labels, answers, least=1):
        rows = [r for c in suspects for r in np.flatnonzero(every == c)[:_IMAGES_OF_A_SUSPECT]]
        if sure := swapped(every[rows], answer(rows, "Trying it again"), LEAST_IMAGES):
            names = some([f"{classes[a]!r} as {classes[b]!r}" for a, b in sure.items()])
            raise TrainingError(
                f"{backbone.name} answers nearly all images of {names}. These names are swapped in "
                f"{source} or in the data, or the order of the colour channels is wrong."
            )
    # What these answers would score if they had nothing to do with the images.
    chance = float(np.mean(answers[:, None] == labels))
    if accuracy < 1 and accuracy - chance < 0.15 * (1 - chance):
        raise TrainingError(
            f"That is near chance ({percent(chance)}). Either the preprocessing is wrong (size, "
            f"layout, channel order, scale), or {source} is not in the outputs' order."
        )
