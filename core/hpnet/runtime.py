"""One ONNX graph on one device."""

import ctypes
import logging
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Literal, Self

import numpy as np
import onnxruntime as ort
from numpy.typing import NDArray

from hpnet.errors import DeviceError
from hpnet.manifest import Precision

Device = Literal["cpu", "cuda"]
Tensors = Mapping[str, NDArray[Any]]

GPU_BATCHES = (1, 4, 16, 32)
"""cuDNN plans again whenever the batch size changes, so a GPU sees only these."""

ONLY_ON: dict[Precision, Device] = {"int8": "cpu", "float16": "cuda"}
"""On the other device, each is slower than float32."""

_CUDA = "CUDAExecutionProvider"
_CUDA_OPTIONS = {"use_tf32": "0", "arena_extend_strategy": "kSameAsRequested"}
# Two graphs as bytes, because serving doesn't install the onnx package.
# y = Conv(Cast(x), Cast(x)) on one uint8 pixel. A convolution needs cuDNN as well as CUDA.
_PROBE = bytes.fromhex(
    "08083a6a0a170a01781201662204436173742a090a02746f1801a001020a0f0a01660a01661201792204436f6e"
    "761201675a1c0a017812170a15080212110a0312014e0a0208010a0208010a020801621d0a017912180a160801"
    "12120a0312014e0a0312014e0a0208010a02080142040a001011"
)
# y = Gather(x, rows) on uint8 images.
_GATHER = bytes.fromhex(
    "08083a700a140a01780a04726f777312017922064761746865721201675a1f0a0178121a0a18080212140a0312"
    "014e0a031201480a031201570a031201435a130a04726f7773120b0a09080712050a0312014d621f0a0179121a"
    "0a18080212140a0312014d0a031201480a031201570a0312014342040a001011"
)

log = logging.getLogger(__name__)


def device_for(precision: Precision, device: Device) -> Device:
    """Where a precision runs on a machine whose float32 runs on `device`."""
    return ONLY_ON.get(precision, device)


def served_on(device: Device, precisions: Iterable[Precision]) -> list[Precision]:
    return [each for each in precisions if device_for(each, device) == device]


def open_session(model: bytes, device: Device, threads: int = 1, profile: str = "") -> Any:
    """With `profile`, a path prefix, the session writes down where each node runs."""
    options = ort.SessionOptions()
    if profile:
        options.enable_profiling, options.profile_file_prefix = True, profile
    options.intra_op_num_threads = threads
    options.log_severity_level = 4  # failures are raised, with the same text
    # A pool that spins after its run takes the core that the next image's decoding needs.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    providers = [(_CUDA, _CUDA_OPTIONS)] if device == "cuda" else ["CPUExecutionProvider"]
    session = ort.InferenceSession(model, options, providers=providers, enable_fallback=False)
    if device == "cuda" and _CUDA not in session.get_providers():
        raise DeviceError("its CUDA provider did not load")
    return session


def probe(device: Device) -> None:
    """Upload, pad, convolve and read back one pixel, by the calls that serving on a GPU makes."""
    pixel = Uploader(device)(np.full((1, 1, 1, 1), 3, np.uint8))
    if (nine := Graph(_PROBE, device, batches=(1,))({"x": pixel})["y"].item()) != 9:
        raise DeviceError(f"it computes {nine} for 3 times 3")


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
        probe("cuda")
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


@dataclass(frozen=True, slots=True)
class Uploaded:
    """Images on the device. Indexing picks some, as it does of an array, and copies nothing."""

    pixels: Any
    rows: NDArray[np.int64]
    device: Device
    gather: Any

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, rows: NDArray[np.int64] | slice) -> Self:
        return replace(self, rows=self.rows[rows])

    def gathered(self) -> Any:
        """The picked images as one `OrtValue`, copied within the device."""
        shape = [len(self), *self.pixels.shape()[1:]]
        result = ort.OrtValue.ortvalue_from_shape_and_type(shape, np.uint8, self.device)
        binding = self.gather.io_binding()
        binding.bind_ortvalue_input("x", self.pixels)
        binding.bind_cpu_input("rows", np.ascontiguousarray(self.rows))
        binding.bind_ortvalue_output("y", result)
        self.gather.run_with_iobinding(binding)
        return result


class Uploader:
    """Copies images to the device once, for several graphs that have fixed batch sizes."""

    def __init__(self, device: Device) -> None:
        self._device, self._gather = device, open_session(_GATHER, device)

    def __call__(self, images: NDArray[np.uint8]) -> Uploaded:
        pixels = ort.OrtValue.ortvalue_from_numpy(images, self._device)
        return Uploaded(pixels, np.arange(len(images)), self._device, self._gather)


Feed = Mapping[str, NDArray[Any] | Uploaded]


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
        self._sessions = [open_session(model, device, threads) for _ in self.batches or [None]]
        self.inputs: list[str] = [each.name for each in self._sessions[0].get_inputs()]
        self.outputs: list[str] = [each.name for each in self._sessions[0].get_outputs()]

    def __call__(self, tensors: Feed) -> dict[str, NDArray[Any]]:
        feed = {name: tensors[name] for name in self.inputs}
        if not self.batches:
            return dict(zip(self.outputs, self._sessions[0].run(self.outputs, feed), strict=True))
        most = self.batches[-1]
        parts = [
            self._padded({name: rows[start : start + most] for name, rows in feed.items()})
            for start in range(0, len(feed[self.inputs[0]]), most)
        ]
        return dict(zip(self.outputs, map(np.concatenate, zip(*parts, strict=True)), strict=True))

    def _padded(self, feed: Feed) -> list[NDArray[Any]]:
        count = len(feed[self.inputs[0]])
        index = next(i for i, size in enumerate(self.batches) if size >= count)
        rows = np.arange(self.batches[index]).clip(max=count - 1)
        binding = self._sessions[index].io_binding()  # one for each call, so threads share none
        for name, tensor in feed.items():
            if isinstance(padded := tensor[rows], Uploaded):
                binding.bind_ortvalue_input(name, padded.gathered())
            else:
                binding.bind_cpu_input(name, padded)
        for name in self.outputs:
            binding.bind_output(name, "cpu")
        self._sessions[index].run_with_iobinding(binding)
        return [result[:count] for result in binding.copy_outputs_to_cpu()]
