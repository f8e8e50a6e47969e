"""From every image's scores to the few figures that are kept of a run."""

import numpy as np

RATES = np.arange(21) / 100
RATE = 5
"""The share rejected, in %, at which the paper's lead over max-softmax is greatest."""


def summarise(experiment, seed, arrays):
    name = "F" if experiment.hpnet else "C"
    rank = arrays[f"{name} rank"]
    run = {
        "name": experiment.name,
        "seed": seed,
        "epochs": int(arrays["epochs"]),
        "size": int(arrays["size"]),
        "images": len(rank),
        "top 1": _percent(rank < 1),
        "top 5": _percent(rank < 5),
    }
    if not experiment.hpnet:
        run["C softmax"] = rejecting(rank < experiment.top, arrays["C doubt"])
    if experiment.matched:
        right, ranks = arrays["F' rank"] < experiment.top, arrays["F rank by epoch"]
        run["F' softmax"] = rejecting(right, arrays["F' doubt"])
        run["F' hardness"] = rejecting(right, arrays["hardness"])
        run["top 1 by epoch"] = [_percent(each < 1) for each in ranks]
        run["loss by epoch"] = [float(f"{each:.4g}") for each in arrays["loss by epoch"]]
        for score, key in [("softmax", "F doubt by epoch"), ("hardness", "hardness by epoch")]:
            epochs = zip(ranks < experiment.top, arrays[key], strict=True)
            run[f"F {score} by epoch"] = [rejecting(*each)[RATE] for each in epochs]
    return run


def rejecting(right, score):
    """Accuracy among the rest, when each of `RATES` of the images with the highest scores go."""
    easiest_first = right[np.argsort(score, kind="stable")]
    return [_percent(easiest_first[: round((1 - rate) * len(score))]) for rate in RATES]


def _percent(truths):
    return round(100 * float(truths.mean()), 2)
