"""FP16 copies of a trunk, mixed with float32 much as `torch.autocast` mixes them.

ONNX Runtime's converter rounds to FP16 between two operators that it leaves in float32, so a
square overflows on its way to a mean all the same.
"""

import numpy as np
from onnx import ModelProto, NodeProto, TensorProto, helper, numpy_helper, shape_inference
from onnxscript.optimizer import remove_unused_nodes

_PRODUCTS = {"Conv", "Gemm", "MatMul"}
"""What tensor cores speed up."""
_FOLLOWERS = {
    *("Add", "Sub", "Mul", "Relu", "Clip", "Gelu", "Sigmoid", "HardSigmoid", "HardSwish"),
    *("MaxPool", "Pad", "Reshape", "Flatten", "Transpose", "Squeeze", "Unsqueeze", "Identity"),
    *("Concat", "Split", "Slice", "Gather", "Shape"),
}
"""In FP16 where their inputs already are. The rest, such as normalisation, softmax, powers and
sums, stays in float32."""


def _half(name: str) -> str:
    return f"{name}/half"


def to_float16(trunk: ModelProto) -> ModelProto:
    """The inputs and outputs keep their types, so the same head fits."""
    model = shape_inference.infer_shapes(trunk)
    graph = model.graph
    weights = {each.name: each for each in graph.initializer if each.data_type == TensorProto.FLOAT}
    values = [*graph.input, *graph.value_info, *graph.output]
    floats = {v.name for v in values if v.type.tensor_type.elem_type == TensorProto.FLOAT}
    floats |= set(weights)

    # Every float tensor gets a twin of the other type. Those that nothing reads go at the end.
    with np.errstate(over="ignore"):  # an infinite weight fails the vetting
        for name, weight in weights.items():
            halved = numpy_helper.to_array(weight).astype(np.float16)
            graph.initializer.append(numpy_helper.from_array(halved, _half(name)))

    def down(name: str) -> NodeProto:
        return helper.make_node("Cast", [name], [_half(name)], to=TensorProto.FLOAT16)

    def up(name: str) -> NodeProto:
        return helper.make_node("Cast", [_half(name)], [name], to=TensorProto.FLOAT)

    nodes = [down(each.name) for each in graph.input if each.name in floats]
    computed_in_half: set[str] = set()
    for node in graph.node:
        read = floats.intersection(node.input) - weights.keys()
        written = [name for name in node.output if name in floats]
        follows = node.op_type in _FOLLOWERS and read <= computed_in_half
        if read and (follows or node.op_type in _PRODUCTS):
            for names in (node.input, node.output):
                names[:] = [_half(name) if name in floats else name for name in names]
            computed_in_half.update(written)
            nodes += [node, *map(up, written)]
        else:
            nodes += [node, *map(down, written)]
    del graph.node[:]
    graph.node.extend(nodes)
    remove_unused_nodes(model)
    return model
