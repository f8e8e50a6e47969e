"""A trunk once it is exported: its ONNX graphs, and what each costs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self, TypeVar

import numpy as np
from onnx import ModelProto
from torch import nn

from hpnet.arrays import Floats, Ints
from hpnet.bundle.manifest import Precision
from hpnet.images import Pixels, decode
from hpnet.images.preprocess import Preprocess
from hpnet.inference.runtime import Graph, served_on
from hpnet_training.datasets import Sample
from hpnet_training.export.conversion import export
from hpnet_training.export.fp16 import to_float16
from hpnet_training.export.int8 import LEAST_GAIN, MOST_LOSS, RANGE_IMAGES, milliseconds, quantise
from hpnet_training.networks.trunks import Trunk
from hpnet_training.progress import say
from hpnet_training.run import Run

Features = dict[Precision, Floats]

T = TypeVar("T")

_NAMES: dict[Precision, str] = {"int8": "INT8", "float16": "FP16"}


@dataclass(frozen=True)
class Backbone:
    name: str
    preprocess: Preprocess
    graphs: Mapping[Precision, ModelProto]
    milliseconds: Mapping[Precision, float]
    """On a CPU, so FP16 has none."""
    classifier: nn.Module | None = None
    """From features to the classes' logits. None for a frozen trunk, which gets probes."""
    trained: bool = False
    """Whether it has learnt from the training split, which then can't be held out."""

    @classmethod
    def from_trunk(cls, trunk: Trunk, samples: Sequence[Sample], int8: bool) -> Self:
        """Export, and quantise if that is faster. `samples` are training images."""
        say(f"Exporting {trunk.name}.")
        images = examples(samples, trunk.preprocess)
        graph = export(trunk, {"image": images}, ["features"])
        return cls.from_graph(trunk.name, trunk.preprocess, graph, images, int8)

    @classmethod
    def from_graph(
        cls, name: str, preprocess: Preprocess, graph: ModelProto, images: Pixels, int8: bool
    ) -> Self:
        graphs: dict[Precision, ModelProto] = {"float32": graph}
        try:
            if int8:
                graphs["int8"] = quantise(graph, images)
                Graph(graphs["int8"].SerializeToString())
        except Exception as error:  # hours of training may lie behind, and INT8 is optional
            say(f"{name} stays in float32: it can't be quantised ({error}).")
            return cls.from_graph(name, preprocess, graph, images, int8=False)
        times = {key: milliseconds(each, {"image": images}) for key, each in graphs.items()}
        backbone = cls(name, preprocess, graphs, times)
        if int8 and times["int8"] * LEAST_GAIN > times["float32"]:
            say(f"{name} stays in float32: INT8 is not faster.")
            return backbone.float_only()
        return backbone

    def with_float16(self, run: Run) -> Self:
        """With an FP16 graph too, if this run has the device that can vet and calibrate one."""
        if not served_on(run.onnx_device, ["float16"]):
            return self
        return replace(self, graphs={**self.graphs, "float16": to_float16(self.graphs["float32"])})

    @property
    def fastest(self) -> Precision:
        """On a CPU."""
        return "int8" if "int8" in self.graphs else "float32"

    def served(self, precision: Precision) -> Precision:
        """Which of its graphs runs when the bundle runs in `precision`."""
        return precision if precision in self.graphs else "float32"

    def float_only(self) -> Self:
        return replace(self, graphs={"float32": self.graphs["float32"]})

    def finite(self, features: Features) -> Self:
        """Without its FP16 graph if that overflowed on any image, however few."""
        if "float16" not in self.graphs or np.isfinite(features["float16"]).all():
            return self
        say(f"{self.name} stays in float32: FP16 overflows.")
        return self._without("float16")

    def vetted(self, outputs: Mapping[Precision, T], accuracy: Callable[[T], float]) -> Self:
        """Without INT8 and FP16, unless held-out images show that they cost little accuracy."""
        kept = self
        for precision, name in _NAMES.items():
            if precision not in self.graphs:
                continue
            change = accuracy(outputs[precision]) - accuracy(outputs["float32"])
            keep = change >= -MOST_LOSS - 1e-9
            time = self.milliseconds.get(precision)
            speed = (
                f"is {self.milliseconds['float32'] / time:.1f} times as fast and " if time else ""
            )
            say(
                f"{self.name} {f'runs in {name}' if keep else 'stays in float32'}: {name} "
                f"{speed}changes held-out accuracy by {100 * change:+.2f} points."
            )
            kept = kept if keep else kept._without(precision)
        return kept

    def _without(self, precision: Precision) -> Self:
        return replace(self, graphs={p: each for p, each in self.graphs.items() if p != precision})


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
    rows = spread(len(samples), RANGE_IMAGES)
    return np.stack([decode(samples[row].read(), [preprocess])[0] for row in rows])
