"""A small real bundle whose decisions a test can dictate through an image's colour.

Red is the HP-Net's hardness, green picks the class, and blue is the second look's hardness.
Pure white is unfamiliar. The greener an image, the more it needs the costly route.
"""

import io
from dataclasses import replace

import numpy as np
import onnx
from PIL import Image

from hpnet.bundle.manifest import Manifest, Route, Stage
from hpnet.bundle.provenance import Provenance
from hpnet.images.preprocess import Preprocess
from hpnet.inference.networks import Networks
from hpnet.policy.intent import DEFAULT, Intent
from hpnet.policy.records import Evidence
from hpnet_training.bundling import writing

CLASSES = ("cat", "dog", "bird")
_HEADER = '<ir_version: 10, opset_import: ["" : 20]>'
_COLOUR = """
    floats = Cast<to = 1>(image)
    sides = Constant<value_ints = [1, 2]>()
    full = Constant<value_float = 255.0>()
    mean = ReduceMean<keepdims = 0>(floats, sides)
    colour = Div(mean, full)
"""
_CLASSES = """
    second = Constant<value_ints = [1]>()
    green = Gather<axis = 1>(colour, second)
    centres = Constant<value_floats = {centres}>()
    offset = Sub(green, centres)
    distance = Abs(offset)
    sharpness = Constant<value_float = -20.0>()
    logits = Mul(distance, sharpness)
    {name} = Softmax<axis = 1>(logits)
    channel = Constant<value_int = {channel}>()
    hardness = Gather<axis = 1>(colour, channel)
"""
_HPNET = """
g (uint8[N, 8, 8, 3] image) => (float[N] hardness, bool[N] unfamiliar, float[N, 2] shortfall,
                                float[N, 3] context, float[N, C] hints) {{ {colour} {classes}
    context = Identity(colour)
    last = Constant<value_ints = [1]>()
    darkest = ReduceMin<keepdims = 0>(colour, last)
    white = Constant<value_float = 0.999>()
    unfamiliar = Greater(darkest, white)
    cheap_only = Constant<value_floats = [1.0, 0.0]>()
    shortfall = Mul(green, cheap_only)
}}"""
_ROUTE = "g ({inputs}) => (float[N, C] probabilities, float[N] hardness) {{ {colour} {classes} }}"


def _graph(template, count, name, channel, **parts):
    centres = [(i + 0.5) / count for i in range(count)]
    classes = _CLASSES.format(centres=centres, name=name, channel=channel)
    text = _HEADER + template.format(classes=classes, **parts)
    return onnx.parser.parse_model(text).SerializeToString()


def image(hardness=0.1, label=0, second_look=0.0, *, classes=3, unique=None, format="PNG"):
    """Encoded bytes that get this hardness and class. `unique` makes the bytes distinct."""
    colour = [round(255 * x) for x in (hardness, (label + 0.5) / classes, second_look)]
    buffer = io.BytesIO()
    Image.new("RGB", (8, 8), tuple(colour)).save(buffer, format)
    return buffer.getvalue() + (b"" if unique is None else str(unique).encode())


def write_bundle(path, *, classes=CLASSES, policy=None, size=2000, seed=0, **manifest_fields):
    """By default the threshold is 0.5. Error grows with hardness: 2% is certifiable, 0.01% not."""
    count = len(classes)
    graphs = {
        "hpnet.onnx": _graph(_HPNET, count, "hints", 0, colour=_COLOUR),
        "cheap.onnx": _graph(
            _ROUTE, count, "probabilities", 2,
            inputs="float[N, 3] context", colour="colour = Identity(context)",
        ),
        "costly.onnx": _graph(
            _ROUTE, count, "probabilities", 2, inputs="uint8[N, 8, 8, 3] image", colour=_COLOUR
        ),
    }  # fmt: skip
    precisions = manifest_fields.pop("precisions", ("float32",))

    def stage(name):
        return {
            "name": name,
            "network": "toy",
            "preprocess": None if name == "cheap" else Preprocess(height=8, width=8),
            "files": dict.fromkeys(precisions, f"{name}.onnx"),
            "milliseconds": 0.05,
        }

    manifest = Manifest(
        classes=classes,
        hpnet=Stage(**stage("hpnet")),
        routes=(Route(**stage("cheap"), cost=0), Route(**stage("costly"), cost=1)),
        precisions=precisions,
        policy=DEFAULT.updated(policy or Intent(threshold=0.5)),
        **manifest_fields,
    )
    networks = Networks(manifest, graphs.__getitem__, "float32")
    random = np.random.default_rng(seed)

    def records():
        colours = random.integers(0, [255, 256, 1], (size, 3)).astype(np.uint8)
        wrong = random.random(size) < 0.3 * (colours[:, 0] / 255) ** 4
        said = networks.record([(np.tile(c, (8, 8, 1)),) for c in colours], np.zeros(size, int))
        return replace(said, labels=(said.answers[:, 1] + wrong) % count)

    evidence = dict.fromkeys(precisions, Evidence(records(), records()))
    none = np.zeros(0, np.uint64)
    provenance = Provenance(none, np.zeros(0, np.uint8), np.zeros((0, 32), np.uint8), none)
    return writing.write_bundle(path, manifest, graphs, evidence, provenance).path


def shifted(graph, output, amount):
    """An ONNX file with `amount` added to one output, as a faulty processor might compute it."""
    model = onnx.load_from_string(graph)
    for node in model.graph.node:
        for names in (node.input, node.output):
            names[:] = ["unshifted" if name == output else name for name in names]
    model.graph.node.extend(
        [
            onnx.helper.make_node("Constant", [], ["shift"], value_float=float(amount)),
            onnx.helper.make_node("Add", ["unshifted", "shift"], [output]),
        ]
    )
    return model.SerializeToString()


def handing_on(graph):
    """The middle one of three routes. The bluer an image, the more it needs the last."""
    model = onnx.load_from_string(graph)
    onward = onnx.parser.parse_graph("""g () => (float[N, 3] shortfall) {
        column = Unsqueeze(hardness, second)
        own = Constant<value_floats = [0.0, 1.0, 0.0]>()
        shortfall = Mul(column, own)
    }""")
    model.graph.node.extend(onward.node)
    model.graph.output.extend(onward.output)
    return model.SerializeToString()


def contents(bundle):
    """Every file of an open bundle but its manifest, to write a variant of it from."""
    return {name: bundle.read(name) for name in bundle.manifest.checksums}
