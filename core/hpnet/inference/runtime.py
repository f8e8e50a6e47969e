"""One ONNX graph on one device."""

import ctypes
import logging
import re
import sys
from collections.abc import Iterable, Mapping
from contextlib import redirect_stdout
from functools import cache
from pathlib import Path
from typing import Any, Literal

import numpy as np
import onnxruntime as ort
from numpy.typing import NDArray
from onnxruntime.datasets import get_example

from hpnet.bundle.manifest import Precision
from hpnet.errors import DeviceError

Device = Literal["cpu", "cuda"]
Tensors = Mapping[str, NDArray[Any]]

FIXED_BATCHES: dict[Device, tuple[int, ...]] = {"cpu": (), "cuda": (1, 4, 16, 32)}
"""cuDNN plans again whenever the batch size changes, so on a GPU rows are padded to these."""

ONLY_ON: dict[Precision, Device] = {"int8": "cpu", "float16": "cuda"}
"""On the other device, each is slower than float32."""

_CPU, _CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"
_HEAVY = re.compile("Conv|MatMul|Gemm|Attention")
"""The operators that take a network's time, also as `QLinearConv`, `MatMulInteger` and so on."""
_PRODUCT = Path(__file__).with_name("product.onnx")
"""One node: `y = MatMulInteger(uint8[2, 64] x, int8[64, 2] w)`."""

log = logging.getLogger(__name__)


def device_for(precision: Precision, device: Device) -> Device:
    """Where a precision runs on a machine whose float32 runs on `device`."""
    return ONLY_ON.get(precision, device)


def served_on(device: Device, precisions: Iterable[Precision]) -> list[Precision]:
    return [each for each in precisions if device_for(each, device) == device]


def provider(device: Device, precision: Precision) -> tuple[str, dict[str, str]]:
    """ONNX Runtime's name for the device, and its options."""
    if device == "cpu":
        return _CPU, {}
    # TF32 moves float32's scores. Turning it off also takes tensor cores from FP16 convolutions.
    tf32 = "1" if precision == "float16" else "0"
    return _CUDA, {"use_tf32": tf32, "arena_extend_strategy": "kSameAsRequested"}


@cache
def _int8_saturates() -> bool:
    """As on x86 without VNNI, where pairs of products are summed in 16 bits."""
    options = ort.SessionOptions()
    options.intra_op_num_threads = 1
    session = ort.InferenceSession(_PRODUCT.read_bytes(), options, providers=[_CPU])
    x, w = np.full((2, 64), 255, np.uint8), np.full((64, 2), 127, np.int8)
    [found] = session.run(None, {"x": x, "w": w})
    return not np.array_equal(found, x.astype(np.int32) @ w)


def _open_session(
    model: bytes, device: Device, threads: int = 1, precision: Precision = "float32"
) -> Any:
    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4  # failures are raised, with the same text
    # A pool that spins after its run takes the core that the next image's decoding needs.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    if _int8_saturates():  # only then: with VNNI it gives the same answers, 60% slower
        options.add_session_config_entry("session.x64quantprecision", "1")
    if device == "cuda":
        options.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
    wanted = provider(device, precision)
    session = ort.InferenceSession(model, options, providers=[wanted], enable_fallback=False)
    if wanted[0] not in session.get_providers():
        raise DeviceError("its CUDA provider did not load")
    return session


def left_to_cpu(model: bytes) -> set[str]:
    """The heavy operators that have no CUDA kernel, which a CUDA session runs on the CPU."""
    session = _open_session(model, "cuda")
    return {
        node.op_type
        for part in session.get_provider_graph_assignment_info()
        if part.ep_name == _CPU
        for node in part.get_nodes()
        if _HEAVY.search(node.op_type)
    }


@cache
def _cuda_fault() -> str | None:
    if _CUDA not in ort.get_available_providers():
        return "this build of ONNX Runtime has no CUDA provider"
    try:
        # Asking the driver first spares machines without one a page of loader errors.
        driver = ctypes.CDLL("nvcuda.dll" if hasattr(ctypes, "WinDLL") else "libcuda.so.1")
        if code := driver.cuInit(0):
            return f"the NVIDIA driver finds no usable GPU (error {code})"
    except OSError:
        return "there is no NVIDIA driver"
    try:
        with redirect_stdout(sys.stderr):  # it prints its failures, and stdout may carry results
            ort.preload_dlls()
        _open_session(Path(get_example("sigmoid.onnx")).read_bytes(), "cuda")
    except Exception as error:  # ONNX Runtime's exceptions share no base class
        log.warning("There is a GPU, but ONNX Runtime can't use it: %s", error)
        return f"ONNX Runtime can't use the GPU ({error})"
    return None


def check_device(wanted: str) -> None:
    if wanted not in ("auto", "cpu", "cuda"):
        raise DeviceError(f"The device is auto, cpu or cuda, not {wanted!r}.")


def pick_device(wanted: str) -> Device:
    """CUDA when it really works: ONNX Runtime lists it even without a GPU, then uses the CPU."""
    check_device(wanted)
    if wanted == "cpu":
        return "cpu"
    if (fault := _cuda_fault()) is None:
        return "cuda"
    if wanted == "cuda":
        raise DeviceError(
            f"The device cuda was asked for, but {fault}. It needs a driver for CUDA 13 and the "
            "`gpu` extra; or set the device to cpu or auto."
        )
    return "cpu"


class Graph:
    """Runs any number of rows, and is safe to call from several threads."""

    def __init__(
        self,
        model: bytes,
        device: Device = "cpu",
        threads: int = 1,
        precision: Precision = "float32",
    ) -> None:
        self.batches = FIXED_BATCHES[device]
        self._sessions = [
            _open_session(model, device, threads, precision) for _ in self.batches or [None]
        ]
        self.inputs: list[str] = [each.name for each in self._sessions[0].get_inputs()]
        self.outputs: list[str] = [each.name for each in self._sessions[0].get_outputs()]

    def __call__(self, tensors: Tensors) -> dict[str, NDArray[Any]]:
        feed = {name: tensors[name] for name in self.inputs}
        if not self.batches:
            return dict(zip(self.outputs, self._sessions[0].run(self.outputs, feed), strict=True))
        most = self.batches[-1]
        parts = [
            self._padded({name: rows[start : start + most] for name, rows in feed.items()})
            for start in range(0, len(feed[self.inputs[0]]), most)
        ]
        return dict(zip(self.outputs, map(np.concatenate, zip(*parts, strict=True)), strict=True))

    def _padded(self, feed: Tensors) -> list[NDArray[Any]]:
        count = len(feed[self.inputs[0]])
        index = next(i for i, size in enumerate(self.batches) if size >= count)
        rows = np.arange(self.batches[index]).clip(max=count - 1)
        padded = {name: tensor[rows] for name, tensor in feed.items()}
        return [result[:count] for result in self._sessions[index].run(self.outputs, padded)]
