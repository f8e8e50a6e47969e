"""The paper's claims, each put to the recorded runs."""

import numpy as np

from benchmarks.paper.experiments import Experiment
from benchmarks.paper.summary import RATE


def verdicts(runs):
    """Rows of (claim, where, measured, verdict)."""
    for claim, find in CLAIMS.items():
        for index, row in enumerate(find(runs)):
            yield ("" if index else claim, *row)


def lead(runs, experiment, ours, theirs):
    """A difference counts if it is over twice its standard error.

    That is the larger of two: from the seeds' spread, and from the number of test images.
    """
    difference, images = ours.mean() - theirs.mean(), runs.first(experiment)["images"]
    sampling = sum(each.mean() * (100 - each.mean()) for each in (ours, theirs)) / images
    seeds = sum(each.var(ddof=1) / len(each) for each in (ours, theirs) if len(each) > 1)
    clear = abs(difference) > 2 * np.sqrt(max(sampling, seeds))
    measured = f"{ours.mean():.2f} against {theirs.mean():.2f}"
    verdict = "held" if difference > 0 else "**failed**"
    return experiment.title, measured, verdict if clear else "unclear"


def _helps_the_classifier(runs):
    for pair in runs.pairs:
        yield lead(runs, pair, runs.seeds(pair, "top 1"), runs.seeds(pair.alone, "top 1"))


def _beats_other_pairs(runs):
    for other in (each for each in runs.experiments if each.hpnet and not each.matched):
        pair = Experiment(other.data, other.classifier, other.classifier)
        epoch = runs.first(other)["epochs"]
        if pair in runs and runs.first(pair)["epochs"] >= epoch:
            matched = runs.seeds(pair, "top 1 by epoch", epoch - 1)
            yield lead(runs, other, matched, runs.seeds(other, "top 1"))


def _rejecting_helps(runs):
    for pair in runs.pairs:
        accuracy = runs.seeds(pair, "F' hardness")
        yield lead(runs, pair, accuracy[:, 20], accuracy[:, 0])


def _beats_softmax(runs):
    for pair in runs.pairs:
        ours = runs.seeds(pair, "F' hardness", RATE)
        yield lead(runs, pair, ours, runs.seeds(pair.alone, "C softmax", RATE))


CLAIMS = {
    "Rejecting 20% by hardness raises accuracy": _rejecting_helps,
    f"Hardness beats the lone classifier's max-softmax, with {RATE}% rejected": _beats_softmax,
    "A matched pair beats the lone classifier": _helps_the_classifier,
    "It beats a mixed or shared pair, at the same epoch": _beats_other_pairs,
}
