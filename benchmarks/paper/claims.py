"""The paper's claims, each put to the recorded runs."""

import numpy as np

from benchmarks.paper.experiments import TITLES, Experiment
from benchmarks.paper.recorded import TABLE_1

RATE = 5
"""The share rejected, in %, at which the paper's lead over max-softmax is greatest."""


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
    return experiment.title, measured, _verdict(difference > 0) if clear else "unclear"


def _verdict(held):
    return "held" if held else "**failed**"


def _reaches_table_1(runs):
    for pair in (each for each in runs.pairs if each.data == "mnist"):
        ours, theirs = runs.seeds(pair, "top 1").mean(), float(TABLE_1[pair.name])
        yield pair.title, f"{ours:.2f} against {theirs}", _verdict(ours >= theirs - 0.3)


def _helps_the_classifier(runs):
    for pair in runs.pairs:
        yield lead(runs, pair, runs.seeds(pair, "top 1"), runs.seeds(pair.alone, "top 1"))


def _beats(wanted):
    def find(runs):
        for other in (each for each in runs.experiments if each.hpnet and wanted(each)):
            pair = Experiment(other.data, other.classifier, other.classifier)
            epoch = runs.first(other)["epochs"]
            if pair in runs and runs.first(pair)["epochs"] >= epoch:
                matched = runs.seeds(pair, "top 1 by epoch", epoch - 1)
                yield lead(runs, other, matched, runs.seeds(other, "top 1"))

    return find


def _hardness_falls(runs):
    for pair in runs.pairs:
        medians = runs.seeds(pair, "hardness by epoch", 2)
        first, last = medians[:, 0], medians[:, -1]
        verdict = _verdict((last < first).all())
        yield pair.title, f"median {first.mean():.2g}, then {last.mean():.2g}", verdict


def _rejecting_helps(runs):
    for pair in runs.pairs:
        accuracy = runs.seeds(pair, "F' hardness", "equal")
        yield lead(runs, pair, accuracy[:, 20], accuracy[:, 0])


def _beats_softmax(kind):
    def find(runs):
        for pair in runs.pairs:
            ours = runs.seeds(pair, "F' hardness", kind, RATE)
            yield lead(runs, pair, ours, runs.seeds(pair.alone, "C softmax", kind, RATE))

    return find


def _fine_tuning_matters_little(runs):
    for pair in runs.pairs:
        tuned, plain = (runs.seeds(pair, f"{f} hardness", "equal", RATE) for f in ("F'", "F"))
        *row, _ = lead(runs, pair, tuned, plain)
        yield *row, _verdict(abs(tuned.mean() - plain.mean()) <= 0.6)


def _weaker_catches_up(runs):
    for pair, strong in rivals(runs):
        goal = runs.seeds(strong, "C softmax", "equal", 0).mean()
        curve = runs.seeds(pair, "F' hardness", "equal").mean(axis=0)
        what = f"{TITLES[strong.classifier]}'s {goal:.2f}"
        if curve[0] >= goal:
            yield pair.title, f"has {what} with none rejected", "unclear"
        elif (curve >= goal).any():
            yield pair.title, f"passes {what} at {np.argmax(curve >= goal)}% rejected", "held"
        else:
            yield pair.title, f"{curve[-1]:.2f} at 20% rejected, below {what}", "**failed**"


def rivals(runs):
    """Each pair of the weaker architecture, with the stronger classifier alone."""
    return [(pair, pair.stronger) for pair in runs.pairs if pair.stronger and pair.stronger in runs]


CLAIMS = {
    "Matched pairs reach Table 1, within 0.3": _reaches_table_1,
    "A matched pair beats its classifier alone": _helps_the_classifier,
    "It beats a mixed pair, at the same epoch": _beats(lambda e: e.hpnet != e.classifier),
    "It beats shared convolutions": _beats(lambda e: e.shared),
    "Hardness falls from the first epoch to the last": _hardness_falls,
    "F' is more accurate for rejecting 20% by hardness": _rejecting_helps,
    f"F' by hardness beats C by max-softmax at {RATE}%, by training quantiles": _beats_softmax(
        "quantile"
    ),
    "The same, at equal test coverage": _beats_softmax("equal"),
    f"At {RATE}%, F' is within 0.6 of F, as in Table 2": _fine_tuning_matters_little,
    "By rejecting, a weaker pair reaches a stronger classifier": _weaker_catches_up,
}
