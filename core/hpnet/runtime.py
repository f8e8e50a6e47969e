"""One ONNX graph on one device."""

import ctypes
import logging
from collections.abc import Mapping
from functools import cache
from typing import Any, Literal

import numpy as np
import onnxruntime as ort
from numpy.typing import NDArray

from hpnet.errors import DeviceError

Device = Literal["cpu", "cuda"]
Tensors = Mapping[str, NDArray[Any]]

GPU_BATCHES = (1, 4, 16, 32)
"""cuDNN plans again whenever the batch size changes, so a GPU sees only these."""

_CUDA = "CUDAExecutionProvider"
_CUDA_OPTIONS = {"use_tf32": "0", "arena_extend_strategy": "kSameAsRequested"}
# y = Relu(x) on one float, as the smallest graph that shows whether CUDA starts.
_PROBE = bytes.fromhex(
    "08083a330a0c0a0178120179220452656c751201675a0f0a0178120a0a08080112040a020801"
    "620f0a0179120a0a08080112040a02080142021011"
)

log = logging.getLogger(__name__)


def _session(model: bytes, device: Device, threads: int) -> Any:
    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4  # failures are raised, with the same text
    # A pool that spins after its run takes the core that the next image's decoding needs.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    providers = [(_CUDA, _CUDA_OPTIONS)] if device == "cuda" else ["CPUExecutionProvider"]
    session = ort.InferenceSession(model, options, providers=providers, enable_fallback=False)
    if device == "cuda" and _CUDA not in session.get_providers():
        raise DeviceError("its CUDA provider did not load")
    return session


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
        ort.preload_dlls()
        _session(_PROBE, "cuda", 1).run(None, {"x": np.ones(1, np.float32)})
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
        batches: tuple[int, ...] | None = None,
    ) -> None:
        """With `batches`, the default on a GPU, rows are padded to one of those sizes."""
        self.batches = batches or (GPU_BATCHES if device == "cuda" else ())
        self._sessions = [_session(model, device, threads) for _ in self.batches or [None]]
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
        results = self._sessions[index].run(self.outputs, {k: v[rows] for k, v in feed.items()})
        return [result[:count] for result in results]
