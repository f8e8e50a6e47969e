"""A trunk once it is exported: its ONNX graphs, and what each costs."""

import sys
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from importlib.metadata import version
from typing import Self

import numpy as np
import onnxruntime
import torch
from onnx import ModelProto
from torch import nn

from hpnet.arrays import Floats, Ints
from hpnet.bundle.manifest import Precision
from hpnet.images import Pixels, decode
from hpnet.images.preprocess import Preprocess
from hpnet.inference.runtime import Graph, served_on
from hpnet_training.datasets import Sample
from hpnet_training.export import int8
from hpnet_training.export.conversion import export
from hpnet_training.export.fp16 import to_float16
from hpnet_training.networks import cache, drawings
from hpnet_training.networks.trunks import Trunk
from hpnet_training.progress import say
from hpnet_training.run import Run

Features = dict[Precision, Floats]

NAMES: dict[Precision, str] = {"int8": "INT8", "float16": "FP16"}
LEAST_GAIN = 1.2
"""A smaller speed-up from INT8 isn't worth any loss."""
LEAST_LIKENESS = 0.8
"""Below this, INT8 has ruined a network, and no heads are fitted to find that out."""
_RANGE_IMAGES, _COLLAGES, _TRIAL_IMAGES = 96, 32, 8
# Processor time, so that other work on the machine doesn't count. On Windows it ticks too seldom.
_clock = time.perf_counter if sys.platform == "win32" else time.thread_time
_VERSIONS = [version("hpnet"), torch.__version__, onnxruntime.__version__]


@dataclass(frozen=True, eq=False)
class Backbone:
    name: str
    preprocess: Preprocess
    graphs: Mapping[Precision, ModelProto]
    milliseconds: Mapping[Precision, float]
    """On a CPU, so FP16 has none."""
    parts: tuple[int, ...] = ()
    """As a trunk's."""
    classifier: nn.Module | None = None
    """From features to the classes' logits. None for a frozen trunk, which gets probes."""
    trained: bool = False
    """Whether it has learnt from the training split, which then can't be held out."""

    @classmethod
    def from_trunk(
        cls, trunk: Trunk, samples: Sequence[Sample], int8: bool, drawn: bool = False
    ) -> Self:
        """Export, and quantise if that is faster. `samples` are training images.

        With `drawn`, INT8 takes its ranges from drawings, so that the graph and its cached features
        stay the same when images are added.
        """
        images = examples(samples, trunk.preprocess)
        ranges = _collages(trunk.preprocess) if drawn and int8 else None

        def exported() -> ModelProto:
            say(f"Exporting {trunk.name} for {trunk.preprocess.width}x{trunk.preprocess.height}.")
            return export(trunk, {"image": images}, ["features"])

        weights = (each.cpu().numpy().tobytes() for each in trunk.state_dict().values())
        key = cache.key_of(*_VERSIONS, trunk, trunk.preprocess, trunk.parts, *weights)
        graph = cache.graph(key, exported)
        made = cls.from_graph(trunk.name, trunk.preprocess, graph, images, int8, ranges)
        return replace(made, parts=trunk.parts)

    @classmethod
    def from_graph(
        cls,
        name: str,
        preprocess: Preprocess,
        graph: ModelProto,
        images: Pixels,
        int8: bool,
        ranges: Pixels | None = None,
    ) -> Self:
        exact, longer = _tried(graph, images)
        backbone = cls(name, preprocess, {"float32": graph}, {"float32": longer})
        if not int8:
            return backbone
        try:
            small = quantised(graph, images if ranges is None else ranges)
            features, shorter = _tried(small, images)
        except Exception as error:  # hours of training may lie behind, and INT8 is optional
            say(f"{name} stays in float32: it can't be quantised ({error}).")
            return backbone
        if shorter * LEAST_GAIN > longer or likeness(features, exact) < LEAST_LIKENESS:
            fault = "is not faster" if shorter * LEAST_GAIN > longer else "changes its features"
            say(f"{name} stays in float32: INT8 {fault}.")
            return backbone
        times: dict[Precision, float] = {"int8": shorter, "float32": longer}
        return replace(backbone, graphs={"int8": small, "float32": graph}, milliseconds=times)

    def with_float16(self, run: Run) -> Self:
        """With an FP16 graph too, if this run has the device that can vet and calibrate one."""
        if not served_on(run.onnx_device, ["float16"]):
            return self
        return replace(self, graphs={**self.graphs, "float16": to_float16(self.graphs["float32"])})

    @property
    def time(self) -> float:
        """Milliseconds for one image on one core, in its fastest precision."""
        return self.milliseconds[self.served("int8")]

    def served(self, precision: Precision) -> Precision:
        """Which of its graphs runs when the bundle runs in `precision`."""
        return precision if precision in self.graphs else "float32"

    def only(self, precision: Precision) -> Self:
        kept = self.served(precision)
        return replace(self, graphs={kept: self.graphs[kept]})

    def without(self, precision: Precision) -> Self:
        return replace(self, graphs={p: each for p, each in self.graphs.items() if p != precision})


def quantised(graph: ModelProto, images: Pixels) -> ModelProto:
    """Fixed ranges for a convolutional network, and each image's own for a transformer."""
    source = cache.key_of(*_VERSIONS, graph.SerializeToString())
    if not int8.is_transformer(graph):
        key = cache.key_of(source, images.tobytes())
        return cache.graph(key, lambda: int8.with_fixed_ranges(graph, images))
    spared = int8.outliers(graph, images[spread(len(images), _TRIAL_IMAGES)])
    return cache.graph(cache.key_of(source, spared), lambda: int8.with_own_ranges(graph, spared))


def likeness(features: Floats, exact: Floats) -> float:
    """The mean cosine between two precisions' features, or 0 if any is not a number."""
    if not np.isfinite(features).all():
        return 0
    return float(torch.cosine_similarity(torch.tensor(features), torch.tensor(exact)).mean())


def _tried(model: ModelProto, images: Pixels) -> tuple[Floats, float]:
    """The features of a few images, and the milliseconds that one takes on one core, at best."""
    graph, features, runs = Graph(model.SerializeToString()), [], []
    for row in spread(len(images), _TRIAL_IMAGES) * 2:
        start = _clock()
        features.append(graph({"image": images[row : row + 1]})[graph.outputs[0]])
        runs.append(_clock() - start)
    return np.concatenate(features), max(round(1000 * min(runs), 3), 0.001)


def check_exportable(trunk: Trunk) -> None:
    """Find out before training, and not after it, that a network from timm has no ONNX form."""
    if trunk.pretrained:
        export(trunk, {"image": np.zeros((1, *trunk.preprocess.shape), np.uint8)}, ["features"])


def spread(count: int, most: int) -> list[int]:
    """At most `most` positions, evenly over `count`."""
    return [int(i) for i in np.linspace(0, count - 1, min(count, most)).round()]


def spread_over_classes(labels: Ints, most: int) -> list[int]:
    """About `most` positions, evenly, and more where a rare class would get too few."""
    rows = np.array(spread(len(labels), most))
    classes = np.unique(labels)
    least = max(most // len(classes) // 4, 3)
    thin = classes[np.bincount(classes.searchsorted(labels[rows]), minlength=len(classes)) < least]
    extra = [np.flatnonzero(labels == each)[:least] for each in thin]
    return list(np.unique(np.concatenate([rows, *extra])).tolist())


def examples(samples: Sequence[Sample], preprocess: Preprocess) -> Pixels:
    rows = spread(len(samples), _RANGE_IMAGES)
    return np.stack([decode(samples[row].read(), [preprocess])[0] for row in rows])


def _collages(preprocess: Preprocess) -> Pixels:
    return np.stack([decode(drawings.collage(i), [preprocess])[0] for i in range(_COLLAGES)])
