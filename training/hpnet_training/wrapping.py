"""A classifier that the user brings, kept as it is: an ONNX file, or a timm model with its head."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import timm

from hpnet.errors import TrainingError
from hpnet.policy import percent
from hpnet_training import foreign
from hpnet_training.backbones import Backbone, embed, examples, spread
from hpnet_training.config import Config
from hpnet_training.datasets import Dataset
from hpnet_training.datasets.samples import class_name
from hpnet_training.networks import build_trunk
from hpnet_training.progress import say
from hpnet_training.recording import labels_of
from hpnet_training.run import Run

_TRIAL_IMAGES = 300


@dataclass(frozen=True)
class Wrapped:
    backbone: Backbone
    """Its features are its logits."""
    classes: tuple[str, ...]
    aliases: dict[str, str]

    def shares_classes_with(self, name: str, dataset: Dataset) -> bool:
        """Whether the pretrained model's own head answers in these classes, in this order."""
        config = timm.get_pretrained_cfg(name) if timm.is_model(name) else None
        if config is None or config.num_classes != len(self.classes):
            return False
        trunk = build_trunk(name, dataset, None, as_is=True)
        trial = [dataset.train[row] for row in spread(len(dataset.train), 32)]
        answers = trunk.apply_to(examples(trial, trunk.preprocess)).argmax(axis=1)
        return bool(np.mean(answers == labels_of(trial, self.classes, self.aliases)) > 0.25)


def read_labels(path: Path) -> tuple[str, ...]:
    lines = foreign.read_text(path).strip().splitlines()
    classes = tuple(map(class_name, lines))
    if "" in classes:
        raise TrainingError(
            f"Line {classes.index('') + 1} of {path} is empty. Give one class a line, in the order "
            "of the model's outputs."
        )
    if repeated := [name for name, count in Counter(classes).items() if count > 1]:
        raise TrainingError(f"{path} has {repeated[0]!r} twice. Give each class its own name.")
    return classes


def find_aliases(used: tuple[str, ...], classes: tuple[str, ...], path: Path) -> dict[str, str]:
    """Data may name the classes by their lines, by the lines' first words, or by number from 0."""
    first_words = {name.split()[0]: name for name in classes}
    namings = [
        {name: name for name in classes},
        first_words if len(first_words) == len(classes) else {},
        {str(number): name for number, name in enumerate(classes)},
    ]
    best = max(namings, key=lambda naming: len(naming.keys() & set(used)))
    if unknown := [label for label in used if label not in best]:
        raise TrainingError(
            f"The data has the label {unknown[0]!r}, which is not a class in {path}. Labels match "
            "its lines, their first words, or their numbers from 0."
        )
    return {} if best is namings[0] else best


def wrap(dataset: Dataset, config: Config, run: Run) -> Wrapped:
    """Load the classifier, and stop if it is no better than chance on the data."""
    [name], int8 = config.classifiers, bool(config.int8)
    assert config.labels is not None
    classes = read_labels(config.labels)
    aliases = find_aliases(dataset.classes, classes, config.labels)
    if unknown := set(config.always_review) - set(classes):
        raise TrainingError(f"--always-review names no line of {config.labels}: {min(unknown)!r}.")
    if config.preprocess:
        wishes = foreign.read_wishes(config.preprocess)
        images = examples(dataset.train, wishes.preprocess)
        graph = foreign.adapt(Path(name), wishes, images)
        backbone = Backbone.from_graph(Path(name).name, wishes.preprocess, graph, images, int8)
    else:
        trunk = build_trunk(name, dataset, config.size, as_is=True)
        backbone = Backbone.from_trunk(trunk, dataset.train, int8)

    held = [*dataset.train, *dataset.validation]
    trial = [held[row] for row in spread(len(held), _TRIAL_IMAGES)]
    plain = [backbone.float_only()]
    [found] = embed(plain, lambda row: trial[row].read(), len(trial), run, "Trying it")
    logits, labels = found["float32"], labels_of(trial, classes, aliases)
    if logits.shape[1] != len(classes):
        raise TrainingError(
            f"{backbone.name} has {logits.shape[1]} outputs, and {config.labels} names "
            f"{len(classes)} classes. Give one a line, in the order of the outputs."
        )
    answers = logits.argmax(axis=1)
    accuracy = float(np.mean(answers == labels))
    say(f"{backbone.name} is right on {percent(accuracy)} of {len(trial)} images.")
    # What these answers would score if they had nothing to do with the images.
    chance = float(np.mean(answers[:, None] == labels))
    if accuracy < 1 and accuracy - chance < 0.15 * (1 - chance):
        raise TrainingError(
            f"That is near chance ({percent(chance)}). Either the preprocessing is wrong (size, "
            f"layout, channel order, scale), or {config.labels} is not in the outputs' order."
        )
    return Wrapped(backbone, classes, aliases)
