"""Writing and joining ONNX graphs."""

from collections.abc import Sequence
from typing import Any

import onnx
from numpy.typing import NDArray
from onnx import ModelProto, compose, helper, numpy_helper, version_converter

OPSET = 20
_IR_VERSION = 9


class Steps:
    """Operators that each take the result of the one before."""

    def __init__(self, start: str, prefix: str) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.last, self._prefix = start, prefix

    def then(self, operator: str, *others: str | NDArray[Any], **attributes: Any) -> None:
        self.last = self.aside(operator, self.last, *others, **attributes)

    def aside(self, operator: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        """The name of a result that a later step may take. An array becomes a constant."""
        names = [
            each
            if isinstance(each, str)
            else self.aside("Constant", value=numpy_helper.from_array(each))
            for each in inputs
        ]
        result = f"{self._prefix}/{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [result], **attributes))
        return result

    def model(self, source: onnx.ValueInfoProto, result: onnx.ValueInfoProto) -> ModelProto:
        nodes = [*self.nodes, helper.make_node("Identity", [self.last], [result.name])]
        graph = helper.make_graph(nodes, self._prefix, [source], [result])
        opsets = [helper.make_opsetid("", OPSET)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION)


def _model(graph: onnx.GraphProto, *sources: ModelProto) -> ModelProto:
    opsets = {each.domain: each for source in sources for each in source.opset_import}
    return helper.make_model(
        graph,
        opset_imports=list(opsets.values()),
        functions=[function for source in sources for function in source.functions],
        ir_version=max(source.ir_version for source in sources),
        producer_name="hpnet",
    )


def _any_batch(value: onnx.ValueInfoProto, name: str) -> onnx.ValueInfoProto:
    tensor = value.type.tensor_type
    rest = [dimension.dim_value or None for dimension in tensor.shape.dim[1:]]
    return helper.make_tensor_value_info(name, tensor.elem_type, ["batch", *rest])


def current(model: ModelProto) -> ModelProto:
    """The model in the operator set that every graph of a bundle shares."""
    versions = {each.version for each in model.opset_import if each.domain in ("", "ai.onnx")}
    return model if versions <= {OPSET} else version_converter.convert_version(model, OPSET)


def chain(first: ModelProto, second: ModelProto, prefix: str = "trunk") -> ModelProto:
    """Feed the first graph's first output to the second's first input."""
    names = [each.name for each in first.graph.input]
    before, after = compose.add_prefix_graph(first.graph, f"{prefix}/"), second.graph
    links = [(name, f"{prefix}/{name}") for name in names]
    joint = helper.make_node("Identity", [before.output[0].name], [after.input[0].name])
    graph = helper.make_graph(
        [
            *(helper.make_node("Identity", [a], [b]) for a, b in links),
            *before.node,
            joint,
            *after.node,
        ],
        "stage",
        [*first.graph.input, *after.input[1:]],
        list(after.output),
        [*before.initializer, *after.initializer],
        value_info=[*before.value_info, *after.value_info],
    )
    return _model(graph, first, second)


def one_by_one(model: ModelProto) -> ModelProto:
    """A graph for any batch size that shows `model` one image at a time.

    This serves a graph with a fixed batch of one, and keeps dynamic quantisation, which scales by
    the largest value that it sees, from letting an answer depend on the rest of the batch.
    """
    source, result = model.graph.input[0], model.graph.output[0]
    body = compose.add_prefix_graph(model.graph, "one/")
    rows, stacked = f"{source.name}/rows", f"{result.name}/rows"
    del body.output[1:]
    nodes: Sequence[onnx.NodeProto] = [
        helper.make_node("Constant", [], ["row_axis"], value_ints=[1]),
        helper.make_node("Unsqueeze", [source.name, "row_axis"], [rows]),
        helper.make_node("Scan", [rows], [stacked], body=body, num_scan_inputs=1),
        helper.make_node("Squeeze", [stacked, "row_axis"], [result.name]),
    ]
    inputs, outputs = [_any_batch(source, source.name)], [_any_batch(result, result.name)]
    return _model(helper.make_graph(nodes, "one_by_one", inputs, outputs), model)
