import numpy as np
import onnx
import pytest

from hpnet.errors import DeviceError
from hpnet.inference.runtime import FIXED_BATCHES, Graph, pick_device, served_on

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
        ((), [3] * 3),
        ((1, 4, 8), [1]),
        ((1, 4, 8), [4] * 2),
        ((1, 4, 8), [4] * 4),
        ((1, 4, 8), [8] * 5),
        ((1, 4, 8), [8] * 16 + [1]),
        ((1, 4, 8), [8] * 8 + [4] * 3),
    ],
)
def test_rows_are_padded_to_fixed_sizes_and_come_back_in_order(batches, sizes, monkeypatch):
    monkeypatch.setitem(FIXED_BATCHES, "cpu", batches)
    x = np.arange(len(sizes), dtype=np.float32)
    results = Graph(MODEL)({"x": x, "unused": x[:0]})
    assert results["twice"].tolist() == (2 * x).tolist()
    assert results["batch"].tolist() == sizes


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
