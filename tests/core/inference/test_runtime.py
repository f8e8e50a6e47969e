from types import SimpleNamespace

import numpy as np
import onnx
import pytest

from hpnet.errors import DeviceError
from hpnet.inference import runtime
from hpnet.inference.runtime import FIXED_BATCHES, Graph, pick_device, provider, served_on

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


def test_tf32_is_off_for_float32_only():
    assert provider("cuda", "float32")[1]["use_tf32"] == "0"
    assert provider("cuda", "float16")[1]["use_tf32"] == "1"


def test_looking_for_cuda_prints_nothing_among_the_results(monkeypatch, capsys):
    driver = SimpleNamespace(cuInit=lambda _: 0)
    monkeypatch.setattr(runtime, "ctypes", SimpleNamespace(CDLL=lambda _: driver))
    monkeypatch.setattr(runtime.ort, "get_available_providers", lambda: ["CUDAExecutionProvider"])
    monkeypatch.setattr(runtime.ort, "preload_dlls", lambda: print("Failed to load cuDNN"))
    monkeypatch.setattr(runtime, "_open_session", lambda *_: None)
    assert runtime._cuda_fault.__wrapped__() is None
    assert capsys.readouterr() == ("", "Failed to load cuDNN\n")


def test_int8_sums_do_not_saturate():
    """Only x86 without VNNI can fail this. Valgrind emulates one."""
    depth, weight, level = 64, 127, 255
    model = onnx.parser.parse_model(f"""<ir_version: 10, opset_import: ["" : 20]>
        g (uint8[N, {depth}] x) => (int32[N, 1] y)
        <int8[{depth}, 1] w = {{{", ".join([str(weight)] * depth)}}}, uint8 xz = {{0}},
         int8 wz = {{0}}> {{ y = MatMulInteger(x, w, xz, wz) }}""")
    results = Graph(model.SerializeToString())({"x": np.full((2, depth), level, np.uint8)})
    assert results["y"].tolist() == [[depth * weight * level]] * 2


@pytest.mark.parametrize("saturates", [False, True])
def test_the_slower_exact_kernels_are_only_for_processors_that_saturate(saturates, monkeypatch):
    monkeypatch.setattr(runtime, "_int8_saturates", lambda: saturates)
    entries = {}
    monkeypatch.setattr(
        runtime.ort.SessionOptions,
        "add_session_config_entry",
        lambda _, k, v: entries.update({k: v}),
    )
    Graph(MODEL)
    assert ("session.x64quantprecision" in entries) == saturates
