"""How a bundle does on labelled images, under one policy."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from hpnet.arrays import Bools, Ints
from hpnet.inference.model import Model
from hpnet.policy.records import Answered, Records
from hpnet.policy.resolving import Policy, rejects
from hpnet.policy.routing import choose
from hpnet_training.bundling.records import record_samples
from hpnet_training.datasets import Sample, Skipped
from hpnet_training.datasets.unseen import unseen_by
from hpnet_training.progress import say


@dataclass(frozen=True, kw_only=True)
class Evaluation:
    model: Model
    policy: Policy
    source: str
    """What the images are, such as "test images"."""
    samples: Sequence[Sample]
    records: Records
    skipped: Sequence[Skipped] = ()
    conflicts: Sequence[tuple[Sample, ...]] = ()
    notes: Sequence[str] = ()
    trained_on: int = 0
    calibrated_on: int = 0

    @cached_property
    def routes(self) -> Ints:
        return choose(self.records.shortfall, self.model.bundle.manifest.costs, self.policy.price)

    @cached_property
    def answered(self) -> Answered:
        return self.records.answered(self.routes)

    @property
    def accepted(self) -> Bools:
        return self.policy.accepts(self.answered, self.model.bundle.manifest.classes)

    @property
    def stopped(self) -> Bools:
        """Rejected by the HP-Net, so that no classifier runs."""
        return rejects(self.records.gate, self.policy.threshold)


def evaluate(model: Model, policy: Policy, data: Path, group_by: str | None = None) -> Evaluation:
    held = unseen_by([model.bundle], data, "evaluate", group_by)
    notes = list(held.notes)
    if held.calibrated_on:
        notes.append(
            f"The bundle was calibrated on {held.calibrated_on:,} of these images, so they are no "
            "independent check of its guarantee."
        )
        say(notes[-1])
    return Evaluation(
        model=model,
        policy=policy,
        source="images",
        samples=held.samples,
        records=record_samples(model.networks, held.samples, "Evaluating"),
        skipped=held.skipped,
        conflicts=held.conflicts,
        notes=notes,
        trained_on=held.trained_on,
        calibrated_on=held.calibrated_on,
    )
