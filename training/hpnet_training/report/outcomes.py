"""What became of each image under the evaluation's policy."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from hpnet.arrays import Bools, Floats, Ints
from hpnet.certificate import DELTA, lower_bound, upper_bound
from hpnet_training.evaluation.evaluate import Evaluation


@dataclass(frozen=True)
class Share:
    count: int
    total: int

    @classmethod
    def of(cls, chosen: Bools) -> Self:
        return cls(int(chosen.sum()), len(chosen))

    @property
    def rate(self) -> float:
        return self.count / self.total if self.total else 0.0

    @property
    def interval(self) -> tuple[float, float]:
        """Clopper-Pearson, two-sided, at 95%."""
        counts = self.count, self.total, DELTA / 2
        return lower_bound(*counts), upper_bound(*counts)


@dataclass(frozen=True, kw_only=True)
class Outcomes:
    """One entry for each image, on the route that the chooser gave it."""

    classes: tuple[str, ...]
    labels: Ints
    routes: Ints
    answers: Ints
    """Also for a rejected image: what it would have been answered."""
    hardness: Floats
    wrong: Bools
    accepted: Bools
    stopped: Bools
    """Rejected by the HP-Net, so that no classifier runs."""
    unfamiliar: Bools
    always_review: Bools

    @classmethod
    def of(cls, evaluation: Evaluation) -> Self:
        records, answered = evaluation.records, evaluation.answered
        manifest = evaluation.model.bundle.manifest
        return cls(
            classes=manifest.classes,
            labels=records.labels.clip(min=-1),
            routes=evaluation.routes,
            answers=answered.answers,
            hardness=answered.hardness,
            wrong=answered.wrong,
            accepted=evaluation.accepted,
            stopped=evaluation.stopped,
            unfamiliar=records.unfamiliar,
            always_review=np.isin(manifest.classes, manifest.always_review)[answered.answers],
        )

    def fates(self) -> dict[str, "Fate"]:
        """The accepted images, and the rejected by the `reason` that the server gives."""
        later = ~self.accepted & ~self.stopped
        groups = {
            "accepted": self.accepted,
            "hard": self.stopped & ~self.unfamiliar,
            "unfamiliar": self.stopped & self.unfamiliar,
            "uncertain": later & ~self.always_review,
            "always_review": later & self.always_review,
        }
        return {name: self.fate(rows) for name, rows in groups.items()}

    def fate(self, rows: Bools) -> "Fate":
        return Fate(Share.of(rows), Share.of(self.wrong[rows]))


@dataclass(frozen=True)
class Fate:
    images: Share
    wrong: Share
