"""The recorded runs, and the paper's own figures."""

import json
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.paper.experiments import EXPERIMENTS

PUBLISHED = Path(__file__).with_name("runs.jsonl")

TABLE_1 = {
    "mnist-lenet5": "99.0",
    "mnist-kerasnet": "99.0",
    "mnist-lenet5-kerasnet": "98.4",
    "mnist-kerasnet-lenet5": "98.2",
    "mnist-lenet5-lenet5": "99.1",
    "mnist-kerasnet-kerasnet-s": "97.9",
    "mnist-kerasnet-kerasnet": "99.2",
    "mit67-vgg16-resnet50": "67.9",
    "mit67-resnet50-vgg16": "72.7",
    "mit67-vgg16": "72.2",
    "mit67-vgg16-vgg16-s": "67.6",
    "mit67-vgg16-vgg16": "72.3",
    "mit67-resnet50": "75.6",
    "mit67-resnet50-resnet50-s": "73.2",
    "mit67-resnet50-resnet50": "75.8",
    "imagenet-vgg16-resnet50": "65.6 / 87.3",
    "imagenet-resnet50-vgg16": "70.4 / 90.0",
    "imagenet-vgg16": "71.6 / 90.3",
    "imagenet-vgg16-vgg16-s": "70.9 / 89.9",
    "imagenet-vgg16-vgg16": "73.3 / 91.2",
    "imagenet-resnet50": "76.1 / 92.8",
    "imagenet-resnet50-resnet50-s": "75.9 / 92.7",
    "imagenet-resnet50-resnet50": "76.4 / 93.0",
}


class Runs:
    def __init__(self, lines):
        self._runs = defaultdict(list)
        for run in map(json.loads, lines):
            self._runs[run["name"]].append(run)
        self.experiments = [each for each in EXPERIMENTS if each in self]

    def __contains__(self, experiment):
        return experiment.name in self._runs

    def first(self, experiment):
        return self._runs[experiment.name][0]

    def seeds(self, experiment, *path):
        """One figure, or one list of figures, from every seed."""
        values = self._runs[experiment.name]
        for key in path:
            values = [each[key] for each in values]
        return np.array(values)

    @property
    def matched(self):
        """The matched pairs whose classifier was also trained alone."""
        return [each for each in self.experiments if each.matched and each.alone in self]

    @property
    def pairs(self):
        """Those on which the claims are judged: the tuned one, where there are both."""
        return [
            each for each in self.matched if each.tuned or replace(each, tuned=True) not in self
        ]
