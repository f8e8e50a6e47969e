import numpy as np
import onnx
import pytest

from hpnet.errors import DeviceError
from hpnet.runtime import Graph, pick_device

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


def test_cuda_fails_loudly_where_auto_falls_back():
    if pick_device("auto") == "cuda":
        pytest.skip("this machine has a working GPU")
    with pytest.raises(DeviceError, match="cuda was asked for, but"):
        pick_device("cuda")


def test_an_unknown_device_is_refused():
    with pytest.raises(DeviceError, match="auto, cpu or cuda, not 'gpu'"):
        pick_device("gpu")
