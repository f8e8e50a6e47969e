import numpy as np
import onnx
import pytest

from hpnet.errors import DeviceError
from hpnet.runtime import Graph, Uploader, pick_device, probe, served_on

# Doubles each row, and says for each how large a batch it was run in.
MODEL = onnx.parser.parse_model("""<ir_version: 10, opset_import: ["" : 20]>
    g (float[N] x) => (float[N] twice, int64[N] batch) {
        twice = Add(x, x)
        size = Shape(x)
        batch = Expand(size, size)
    }""").SerializeToString()


@pytest.mark.parametrize(
    ("batches", "sizes"),
    [
        (None, [3] * 3),
        ((1, 4, 8), [1]),
        ((1, 4, 8), [4] * 2),
        ((1, 4, 8), [4] * 4),
        ((1, 4, 8), [8] * 5),
        ((1, 4, 8), [8] * 16 + [1]),
        ((1, 4, 8), [8] * 8 + [4] * 3),
    ],
)
def test_rows_are_padded_to_fixed_sizes_and_come_back_in_order(batches, sizes):
    x = np.arange(len(sizes), dtype=np.float32)
    results = Graph(MODEL, batches=batches)({"x": x, "unused": x[:0]})
    assert results["twice"].tolist() == (2 * x).tolist()
    assert results["batch"].tolist() == sizes


@pytest.mark.parametrize("count", [1, 3, 4, 9])
def test_uploaded_images_are_picked_and_padded_like_an_array(count):
    model = onnx.parser.parse_model("""<ir_version: 10, opset_import: ["" : 20]>
        g (uint8[N, 2, 2, 3] x) => (float[N, 2, 2, 3] y) { y = Cast<to = 1>(x) }""")
    random = np.random.default_rng(count)
    images, rows = random.integers(256, size=(9, 2, 2, 3), dtype=np.uint8), random.permutation(9)
    graph = Graph(model.SerializeToString(), batches=(1, 4))
    picked = Uploader("cpu")(images)[rows][:count]
    assert np.array_equal(graph({"x": picked})["y"], images[rows[:count]])


def test_the_probe_passes_on_a_device_that_works():
    assert probe(pick_device("auto")) is None


def test_each_device_prefers_its_own_precision():
    precisions = ["int8", "float16", "float32"]
    assert served_on("cpu", precisions) == ["int8", "float32"]
    assert served_on("cuda", precisions) == ["float16", "float32"]


def test_cuda_fails_loudly_where_auto_falls_back():
    if pick_device("auto") == "cuda":
        pytest.skip("this machine has a working GPU")
    with pytest.raises(DeviceError, match="cuda was asked for, but"):
        pick_device("cuda")


def test_an_unknown_device_is_refused():
    with pytest.raises(DeviceError, match="auto, cpu or cuda, not 'gpu'"):
        pick_device("gpu")
