"""Where a training run computes, and where it keeps what lets it resume."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, Self

import torch
from torch import distributed, nn
from torch.nn.parallel import DistributedDataParallel

from hpnet.errors import DeviceError
from hpnet.inference.cores import usable_cores
from hpnet.inference.runtime import Device, check_device, pick_device
from hpnet_training.progress import say


@dataclass(frozen=True)
class Run:
    work: Path
    device: torch.device
    seed: int
    rank: int = 0
    processes: int = 1

    @classmethod
    def start(cls, work: Path, device: str, seed: int) -> Self:
        """Pick the device and, under `torchrun`, join the other processes."""
        check_device(device)
        cuda = device != "cpu" and torch.cuda.is_available()
        if device == "cuda" and not cuda:
            raise DeviceError("The device cuda was asked for, but torch finds no usable GPU.")
        # Sizes and schedules follow the device, so each kind keeps its own checkpoints.
        work = work.with_suffix(".cuda" if cuda else ".cpu")
        chosen = torch.device("cpu")
        if cuda:
            chosen = torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
            torch.cuda.set_device(chosen)
        torch.set_num_threads(max(usable_cores() // int(os.environ.get("LOCAL_WORLD_SIZE", 1)), 1))
        torch.manual_seed(seed)
        if int(os.environ.get("WORLD_SIZE", 1)) == 1:
            return cls(work, chosen, seed)
        distributed.init_process_group("nccl" if cuda else "gloo")
        run = cls(work, chosen, seed, distributed.get_rank(), distributed.get_world_size())
        if run.rank == 0:
            say(f"Training in {run.processes} processes.")
        return run

    @property
    def on_gpu(self) -> bool:
        return self.device.type == "cuda"

    @property
    def onnx_device(self) -> Device:
        """Where exported graphs run. ONNX Runtime may fail on a GPU that torch can use."""
        return pick_device("auto") if self.on_gpu else "cpu"

    def autocast(self) -> torch.autocast:
        """bfloat16 where the hardware has it; emulated, it is slower than float32."""
        if self.on_gpu:
            native = torch.cuda.is_bf16_supported(including_emulation=False)
        else:
            able = torch.cpu.get_capabilities()
            native = bool(able.get("avx512_bf16") or able.get("amx_bf16"))
        return torch.autocast(self.device.type, torch.bfloat16, enabled=native)

    def place(self, module: nn.Module) -> nn.Module:
        """Move the module to the device, and return what a training step should call."""
        module.to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        return DistributedDataParallel(module) if self.processes > 1 else module

    def leave_to_first(self) -> None:
        """Gradients are done. The first process exports and certifies, and the others exit."""
        if self.processes > 1:
            distributed.barrier()
            distributed.destroy_process_group()
        if self.rank:
            raise SystemExit(0)

    @contextmanager
    def saving(self, name: str) -> Iterator[BinaryIO]:
        """A file in the work folder that appears whole or not at all."""
        self.work.mkdir(parents=True, exist_ok=True)
        partial = self.work / f"{name}.{os.getpid()}.partial"
        with partial.open("wb") as file:
            yield file
        partial.replace(self.work / name)
