"""From every image's scores to the few figures that are kept of a run."""

import numpy as np

RATES = np.arange(21) / 100
PERCENTILES = (5, 25, 50, 75, 95)
BINS = np.logspace(-4, 0, 33)
METHODS = [
    ("C", "softmax"),
    ("F", "softmax"),
    ("F'", "softmax"),
    ("F", "hardness"),
    ("F'", "hardness"),
]


def summarise(experiment, seed, arrays):
    rank = arrays["F test rank" if "F test rank" in arrays else "C test rank"]
    run = {
        "name": experiment.name,
        "seed": seed,
        "epochs": int(arrays.get("epochs", 0)),
        "size": int(arrays.get("size", 0)),
        "images": len(rank),
        "top 1": _percent(rank < 1),
        "top 5": _percent(rank < 5),
    }
    for classifier, score in METHODS:
        key = "{} hardness" if score == "hardness" else classifier + " {} doubt"
        if key.format("train") in arrays and f"{classifier} test rank" in arrays:
            right = arrays[f"{classifier} test rank"] < experiment.top
            train, test = (arrays[key.format(split)] for split in ("train", "test"))
            run[f"{classifier} {score}"] = rejecting(right, train, test)
    if experiment.hpnet:
        hardness = arrays["test hardness"]
        run["histogram"] = np.histogram(hardness.clip(BINS[0], 1), BINS)[0].tolist()
        run["mean"], run["variance"] = _short([hardness.mean(), hardness.var()])
    if experiment.matched:
        run["top 1 by epoch"] = [_percent(each < 1) for each in arrays["rank by epoch"]]
        spread = np.percentile(arrays["hardness by epoch"], PERCENTILES, axis=1)
        run["hardness by epoch"] = [_short(each) for each in spread]
    return run


def rejecting(right, train, test):
    """Accuracy among accepted test images at each of `RATES`, with either kind of threshold."""
    # At 0% nothing is rejected, not even what is harder than every training image.
    cuts = [np.quantile(train, 1 - rate) if rate else np.inf for rate in RATES]
    easiest_first = right[np.argsort(test, kind="stable")]
    return {
        "equal": [_percent(easiest_first[: round((1 - rate) * len(test))]) for rate in RATES],
        "quantile": [_percent(right[test <= cut]) for cut in cuts],
        "rejected": [_percent(test > cut) for cut in cuts],
    }


def _percent(truths):
    return round(100 * float(truths.mean()), 2) if len(truths) else float("nan")


def _short(values):
    return [float(f"{value:.3g}") for value in values]
