"""The images whose label is probably wrong."""

from pathlib import Path

import numpy as np

from hpnet.arrays import Ints
from hpnet.exports.spreadsheet import write_csv
from hpnet.policy.records import Records
from hpnet_training.evaluation.evaluate import Evaluation

SURE = 0.8
"""The confidence in another class from which a label is in doubt."""
_HEADINGS = ("image", "given_label", "likely_label", "confidence")


def doubted(records: Records) -> Ints:
    """Their rows, the surest first. The costliest route judges, whichever the budget chose."""
    confidence = records.confidence[:, -1]
    disputed = (records.answers[:, -1] != records.labels) & (records.labels >= 0)
    rows = np.flatnonzero(disputed & (confidence >= SURE) & ~records.unfamiliar)
    return rows[np.argsort(-confidence[rows], kind="stable")]


def path_beside(report: Path) -> Path:
    return report.parent / f"{report.stem}-label-mistakes.csv"


def write(evaluation: Evaluation, path: Path) -> None:
    """Also where there are none, so that no earlier list stays beside a new report."""
    records, classes = evaluation.records, evaluation.model.bundle.manifest.classes
    lines = (
        (
            evaluation.samples[row].name,
            evaluation.samples[row].label,
            classes[records.answers[row, -1]],
            f"{records.confidence[row, -1]:.3f}",
        )
        for row in doubted(records)
    )
    write_csv(path, _HEADINGS, lines)
