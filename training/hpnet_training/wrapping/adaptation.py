"""Fitting someone else's ONNX classifier to a bundle: uint8 images in, any batch, logits out."""

from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import ModelProto, TensorProto, helper, inliner

from hpnet.errors import TrainingError
from hpnet.images import Pixels
from hpnet.inference.runtime import Graph
from hpnet_training.export.graphs import Steps, chain, current, one_by_one
from hpnet_training.wrapping.descriptions import Wishes, explained
from hpnet_training.wrapping.signature import Signature

Scores = NDArray[np.float64]

_NO_SCORES = (TensorProto.STRING, TensorProto.BOOL, TensorProto.INT32, TensorProto.INT64)


@dataclass(frozen=True)
class Classifier:
    model: ModelProto
    """With one input, and only the outputs that may be scores."""
    signature: Signature

    @classmethod
    def load(cls, path: Path) -> Self:
        with explained(f"Can't use {path}"):
            model = inliner.inline_local_functions(onnx.load(path))
            _keep_image_input(model)
            signature = Signature.of(model, path.name)
            _keep_score_outputs(model)
            return cls(current(model), signature)

    def scores(self, wishes: Wishes, images: Pixels, classes: int) -> tuple[str, Scores]:
        """The first output that scores this many classes, and its row for each image."""
        size = "x".join(map(str, wishes.sides))
        file, how = self.signature.file, f"{wishes.layout} images of {size} in {wishes.channels}"
        with explained(f"Can't run {file} on {how}"):
            graph = Graph(self._fed(self.model, wishes).SerializeToString())
            runs = [graph({"image": image[None]}) for image in images]
            found = {
                own.name: np.stack([run[name].ravel() for run in runs])
                for own, name in zip(self.model.graph.output, graph.outputs, strict=True)
            }
        widths = {name: rows.shape[1] for name, rows in found.items()}
        fitting = [name for name in found if widths[name] == classes]
        fitting = fitting or [name for name in found if (widths[name], classes) == (1, 2)]
        if not fitting:
            sizes = " and ".join(f"{width} outputs in {name!r}" for name, width in widths.items())
            raise TrainingError(
                f"{file} has {sizes}, but there are {classes} class names. Give --labels one name "
                "a line, in the order of the outputs."
            )
        if not np.isfinite(rows := found[fitting[0]].astype(float)).any():
            raise TrainingError(f"{file} gives no finite score on {how}.")
        return fitting[0], rows

    def answers(self, wishes: Wishes, images: Pixels, classes: int) -> NDArray[np.intp]:
        _, rows = self.scores(wishes, images, classes)
        if rows.shape[1] > 1:
            return np.asarray(rows.argmax(axis=1))
        return np.asarray(rows[:, 0] > (0.5 if _bounded(rows) else 0), np.intp)

    def adapt(self, wishes: Wishes, images: Pixels, classes: int) -> ModelProto:
        """`images` are real ones, whose scores show whether they are logits or probabilities."""
        output, rows = self.scores(wishes, images, classes)
        probabilities = self._gives_probabilities(wishes, output, rows)
        model = deepcopy(self.model)
        source = model.graph.input[0]
        steps = Steps(output, "hpnet/rows")
        batch = steps.aside("Shape", source.name, end=1)
        steps.then("Cast", to=TensorProto.FLOAT)
        steps.then("Reshape", steps.aside("Concat", batch, np.array([-1]), axis=0))
        model.graph.node.extend(steps.nodes)
        del model.graph.output[:]
        model.graph.output.append(_rows(steps.last, rows.shape[1]))
        dynamic = any(node.op_type.startswith("DynamicQuantize") for node in model.graph.node)
        if dynamic or _batch(model) == 1:
            model = one_by_one(model)
        whole = chain(self._fed(model, wishes), _after(rows.shape[1], probabilities), "model")
        with explained(f"Can't run {self.signature.file} on several images at once"):
            Graph(whole.SerializeToString())({"image": images[:4]})
        return whole

    def _gives_probabilities(self, wishes: Wishes, output: str, rows: Scores) -> bool:
        if not _bounded(rows):
            truth = "logits"
        elif np.allclose(rows.sum(axis=1), 1, atol=0.01) or rows.shape[1] == 1:
            truth = "probabilities"
        else:  # a sigmoid for each class, a quantised softmax, or very small logits
            truth = wishes.output or "probabilities"
        if wishes.output not in (None, truth) and len(self.model.graph.output) == 1:
            raise TrainingError(
                f"{self.signature.file} gives {truth} in {output!r}, and --preprocess says "
                f"{wishes.output}. Correct 'output', or leave it out."
            )
        return truth == "probabilities"

    def _fed(self, model: ModelProto, wishes: Wishes) -> ModelProto:
        """The model behind the steps that turn uint8 images into its input."""
        steps, kind = Steps("image", "step"), self.model.graph.input[0].type.tensor_type.elem_type
        steps.then("Cast", to=TensorProto.FLOAT)
        if wishes.channels == "BGR":
            steps.then("Gather", np.array([2, 1, 0]), axis=3)
        for operator, value in (("Div", wishes.scale), ("Sub", wishes.mean), ("Div", wishes.std)):
            steps.then(operator, np.array(value, np.float32))
        if wishes.layout == "NCHW":
            steps.then("Transpose", perm=[0, 3, 1, 2])
        if len(shape := self.signature.shape) < 3:
            steps.then("Reshape", np.array([0, *(wishes.sides if len(shape) == 2 else [-1])]))
        steps.then("Cast", to=kind)
        image: list[str | int] = ["batch", *wishes.preprocess.shape]
        before = steps.model(
            helper.make_tensor_value_info("image", TensorProto.UINT8, image),
            helper.make_tensor_value_info("scaled", kind, None),
        )
        return chain(before, onnx.compose.add_prefix(model, "own/"), "before")


def _after(width: int, probabilities: bool) -> ModelProto:
    steps = Steps("scores", "logits")
    if width == 1:  # a binary model that scores only its second class
        steps.then("Mul", np.array([-1 if probabilities else 0, 1], np.float32))
        steps.then("Add", np.array([1 if probabilities else 0, 0], np.float32))
    if probabilities:
        steps.then("Clip", np.array(1e-30, np.float32))
        steps.then("Log")
    return steps.model(_rows("scores", width), _rows("features", max(width, 2)))


def _rows(name: str, width: int) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, TensorProto.FLOAT, ["batch", width])


def _bounded(rows: Scores) -> bool:
    return bool(rows.min() >= 0 and rows.max() <= 1.001)


def _batch(model: ModelProto) -> int:
    """Below 1 if it takes any number of images."""
    dimensions = model.graph.input[0].type.tensor_type.shape.dim
    return int(dimensions[0].dim_value) if dimensions else 0


def _keep_image_input(model: ModelProto) -> None:
    # Old exporters list the weights among the inputs too.
    weights = {each.name for each in model.graph.initializer}
    inputs = [each for each in model.graph.input if each.name not in weights]
    if len(inputs) != 1:
        raise ValueError(f"it has {len(inputs)} inputs, and an image is the only one we can give")
    del model.graph.input[:]
    model.graph.input.extend(inputs)
    if (batch := _batch(model)) > 1:
        raise ValueError(f"its batch is fixed at {batch}; export it for one image or any number")


def _keep_score_outputs(model: ModelProto) -> None:
    """Without an answer's index or text, and with the plain scores in place of a ZipMap's."""
    maps = [node for node in model.graph.node if node.op_type == "ZipMap"]
    sources = {node.output[0]: node.input[0] for node in maps}
    outputs = [
        helper.make_tensor_value_info(sources[each.name], TensorProto.FLOAT, None)
        if each.name in sources
        else each
        for each in model.graph.output
    ]
    kept = [e for e in outputs if e.type.tensor_type.elem_type not in (0, *_NO_SCORES)]
    if not kept:
        names = ", ".join(repr(each.name) for each in outputs)
        raise ValueError(f"none of its outputs ({names}) holds scores; export it with them")
    for node in maps:
        model.graph.node.remove(node)
    del model.graph.output[:]
    model.graph.output.extend({each.name: each for each in kept}.values())
