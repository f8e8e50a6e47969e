"""The images worth a look: the easiest, the hardest, and those whose label is in doubt."""

import base64
import io
from dataclasses import dataclass

import numpy as np

from hpnet.arrays import Ints
from hpnet.errors import HpnetError
from hpnet.images import picture
from hpnet.images.preprocess import Levels
from hpnet_training.datasets import Sample
from hpnet_training.evaluation.evaluate import Evaluation
from hpnet_training.report import mistakes
from hpnet_training.report.outcomes import Outcomes

SHOWN = 12
_MOST_COPIES = 4
_SIDE = 224


@dataclass(frozen=True)
class Card:
    sample: Sample
    answer: str
    wrong: bool
    accepted: bool
    hardness: float
    confidence: float


@dataclass(frozen=True)
class Gallery:
    easiest: list[Card]
    hardest: list[Card]
    unfamiliar: list[Card]
    doubted: list[Card]
    doubted_count: int
    sure: float
    conflicts: list[tuple[Sample, list[Sample], int]]
    """For each picture with several labels: one to show, some copies, and how many there are."""
    levels: Levels | None

    def thumbnail(self, sample: Sample) -> str | None:
        """A data URI. A file that has gone since it was evaluated shouldn't cost the report."""
        try:
            image = picture(sample.read(), _SIDE, self.levels)
        except (HpnetError, OSError):
            return None
        image.save(file := io.BytesIO(), "WEBP", quality=70 if max(image.size) > 64 else 95)
        return f"data:image/webp;base64,{base64.b64encode(file.getvalue()).decode()}"


def gallery(evaluation: Evaluation, outcomes: Outcomes) -> Gallery:
    records = evaluation.records

    def cards(rows: Ints, routes: Ints) -> list[Card]:
        return [
            Card(
                sample=evaluation.samples[row],
                answer=outcomes.classes[records.answers[row, routes[row]]],
                wrong=bool(records.answers[row, routes[row]] != records.labels[row]),
                accepted=bool(outcomes.accepted[row]),
                hardness=float(outcomes.hardness[row]),
                confidence=float(records.confidence[row, routes[row]]),
            )
            for row in rows[:SHOWN]
        ]

    # Unfamiliar images all have hardness 1, and would crowd out the hardest of the rest.
    ranked = np.argsort(outcomes.hardness, kind="stable")
    easier, harder = np.array_split(ranked[~outcomes.unfamiliar[ranked]], 2)
    unfamiliar = np.random.default_rng(0).permutation(np.flatnonzero(outcomes.unfamiliar))
    doubted = mistakes.doubted(records)
    return Gallery(
        easiest=cards(easier, outcomes.routes),
        hardest=cards(harder[::-1], outcomes.routes),
        unfamiliar=cards(unfamiliar, outcomes.routes),
        doubted=cards(doubted, np.full(len(records), -1)),
        doubted_count=len(doubted),
        sure=mistakes.SURE,
        levels=evaluation.model.bundle.manifest.levels,
        conflicts=[
            (group[0], list({s.label: s for s in group}.values())[:_MOST_COPIES], len(group))
            for group in evaluation.conflicts[:SHOWN]
        ],
    )
