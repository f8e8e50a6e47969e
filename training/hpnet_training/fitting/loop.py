"""Epochs of gradient steps that resume, after a kill, as if nothing had happened."""

import math
import time
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from hpnet.arrays import Ints
from hpnet.errors import TrainingError
from hpnet_training.fitting.batches import Batch, Images
from hpnet_training.progress import say, track

SECONDS_BETWEEN_CHECKPOINTS = 60


@dataclass(frozen=True, kw_only=True)
class Phase:
    name: str
    """Shown beside the progress bar, and names the checkpoint."""
    modules: Sequence[nn.Module]
    optimisers: Sequence[Optimizer]
    losses: Callable[[Batch], Sequence[Tensor]]
    """One loss for each optimiser. They are stepped in turn."""
    epochs: int
    batch_size: int
    rate: Callable[[float], float]
    """The factor on the learning rates, given the epochs done."""
    after_epoch: Callable[[int], None] | None = None


def fit(phase: Phase, images: Images, rows: Ints | None = None) -> Tensor:
    """Train on `rows` of the images, or on all, and return each epoch's mean of each loss.

    Each step's randomness follows from its number.
    """
    run = images.run
    rows = np.arange(len(images)) if rows is None else rows
    per_epoch = math.ceil(len(rows) / phase.batch_size)
    rates = [group["lr"] for group in _groups(phase)]
    parts: list[Any] = [*phase.modules, *phase.optimisers]
    means = torch.zeros(phase.epochs, len(phase.optimisers), device=run.device)
    # One kind of optimiser can't go on from the state of another.
    kinds = "-".join(type(each).__name__ for each in phase.optimisers)
    checkpoint, done = f"{phase.name} {kinds}.pt", 0
    if (run.work / checkpoint).exists():
        done, means, states = torch.load(run.work / checkpoint, run.device, weights_only=True)
        for part, state in zip(parts, states, strict=True):
            part.load_state_dict(state)
        say(f"{phase.name}: resuming after {done / per_epoch:.1f} of {phase.epochs} epochs.")
    steps = range(done, phase.epochs * per_epoch)

    # Networks that see the images in different orders make different mistakes.
    own = zlib.crc32(phase.name.encode())

    def seed(step: int) -> int:
        return int(np.random.SeedSequence([run.seed, own, run.rank, step]).generate_state(1)[0])

    def plan() -> Iterator[tuple[Ints, int]]:
        for epoch in range(done // per_epoch, phase.epochs):
            order = np.random.default_rng([run.seed, own, epoch]).permutation(rows)
            # Even batches, of two or more on every process, which BatchNorm needs.
            for step, batch in enumerate(np.array_split(order, per_epoch), epoch * per_epoch):
                if step >= done:
                    filled = np.resize(batch, max(len(batch), 2 * run.processes))
                    yield filled[run.rank :: run.processes], seed(step)

    batches = images.batches(plan())
    shown = batches if run.rank else track(batches, phase.name, len(steps))
    saved = time.monotonic()
    for batch, step in zip(shown, steps, strict=True):
        torch.manual_seed(seed(step))
        for group, initial in zip(_groups(phase), rates, strict=True):
            group["lr"] = initial * phase.rate(step / per_epoch)
        if step == done or step % per_epoch == 0:
            for module in phase.modules:
                module.train()
        with run.autocast():
            losses = phase.losses(batch)
        for loss, optimiser in zip(losses, phase.optimisers, strict=True):
            optimiser.zero_grad()
            loss.backward()  # type: ignore[no-untyped-call]
            optimiser.step()
        means[step // per_epoch] += torch.stack(list(losses)).detach() / per_epoch

        epoch, within = divmod(step + 1, per_epoch)
        if within == 0 or time.monotonic() - saved > SECONDS_BETWEEN_CHECKPOINTS:
            if not all(loss.isfinite() for loss in losses):
                raise TrainingError(f"{phase.name} diverged. Try another --seed or network.")
            if run.rank == 0:
                if within == 0 and phase.after_epoch:
                    phase.after_epoch(epoch)
                with run.saving(checkpoint) as file:
                    torch.save((step + 1, means, [part.state_dict() for part in parts]), file)
            saved = time.monotonic()
    return means.cpu()


def _groups(phase: Phase) -> list[dict[str, Any]]:
    return [group for optimiser in phase.optimisers for group in optimiser.param_groups]


@torch.no_grad()
def infer(module: nn.Module, images: Images, view: int, description: str) -> Tensor:
    """The module's output for every image, unaugmented."""
    module.eval()
    plan = [(rows, None) for rows in np.array_split(np.arange(len(images)), len(images) // 64 + 1)]
    with images.run.autocast():
        batches = track(images.batches(plan), description, len(plan))
        return torch.cat([module(batch.views[view]).float().cpu() for batch in batches])
