"""A classifier that the user brings, kept as it is: an ONNX file, or a timm model with its head."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hpnet.errors import TrainingError
from hpnet.policy import percent
from hpnet_training import foreign
from hpnet_training.backbones import Backbone, embed, examples, spread, spread_over_classes
from hpnet_training.config import Config
from hpnet_training.datasets import Dataset
from hpnet_training.descriptions import find_aliases, read_labels, read_wishes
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
        trunk = build_trunk(name, dataset, None, as_is=True)
        if not trunk.pretrained or trunk.width != len(self.classes):
            return False
        trial = [dataset.train[row] for row in spread(len(dataset.train), 32)]
        answers = trunk.apply_to(examples(trial, trunk.preprocess)).argmax(axis=1)
        return bool(np.mean(answers == labels_of(trial, self.classes, self.aliases)) > 0.25)


def wrap(dataset: Dataset, config: Config, run: Run) -> Wrapped:
    """Load the classifier, and stop if it is no better than chance on the data."""
    [name], int8 = config.classifiers, bool(config.int8)
    assert config.labels is not None
    classes = read_labels(config.labels)
    aliases = find_aliases(dataset.classes, classes, config.labels)
    if unknown := set(config.always_review) - set(classes):
        raise TrainingError(f"--always-review names no line of {config.labels}: {min(unknown)!r}.")
    if config.preprocess:
        wishes = read_wishes(config.preprocess)
        images = examples(dataset.train, wishes.preprocess)
        graph = foreign.adapt(Path(name), wishes, images)
        backbone = Backbone.from_graph(Path(name).name, wishes.preprocess, graph, images, int8)
    else:
        trunk = build_trunk(name, dataset, config.size, as_is=True)
        backbone = Backbone.from_trunk(trunk, dataset.train, int8)

    held = [*dataset.train, *dataset.validation]
    trial = [
        held[row] for row in spread_over_classes(labels_of(held, classes, aliases), _TRIAL_IMAGES)
    ]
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
