"""The page's figures."""

import numpy as np
from matplotlib.figure import Figure

from benchmarks.paper.summary import RATE
from hpnet.images import picture

_SHOWN = 3


def extremes(arrays, samples):
    """The easiest and the hardest test images, as in the paper's Figure 1."""
    figure = Figure(figsize=(7.4, 3.2), dpi=90, layout="constrained")
    scores = {"max-softmax": arrays["F doubt"], "the HP-Net": arrays["hardness"]}
    for row, (name, score) in zip(figure.subfigures(2, 2), scores.items(), strict=True):
        order = np.argsort(score, kind="stable")
        for part, word, rows in zip(row, ["Easiest", "Hardest"], [order, order[::-1]], strict=True):
            part.suptitle(f"{word} by {name}", size=10)
            for panel, index in zip(part.subplots(1, _SHOWN), rows, strict=False):
                panel.imshow(picture(samples[index].read(), 160))
                wrong = " (missed)" if arrays["F rank"][index] else ""
                panel.set(xticks=[], yticks=[])
                panel.set_xlabel(samples[index].label + wrong, size=8)
    return figure


def training(runs):
    """For each pair's first seed, the HP-Net's loss and what its hardness is worth, by epoch."""
    figure = Figure(figsize=(3.4 * len(runs.pairs), 5.4), dpi=90, layout="constrained")
    columns = figure.subplots(2, len(runs.pairs), sharex="col", squeeze=False).T
    for (above, below), pair in zip(columns, runs.pairs, strict=True):
        run = runs.first(pair)
        epochs = np.arange(run["epochs"]) + 1
        above.plot(epochs, run["loss by epoch"], "black", marker=".")
        above.set_title(pair.title.replace(", ", "\n", 1), size=10)
        for key, label, colour in [
            ("top 1", "None rejected", "grey"),
            ("F hardness", f"{RATE}% rejected by hardness", "C0"),
            ("F softmax", f"{RATE}% rejected by max-softmax", "C1"),
        ]:
            below.plot(epochs, 100 - np.array(run[f"{key} by epoch"]), colour, label=label)
        below.set_xlabel("Epoch")
        below.xaxis.get_major_locator().set_params(integer=True)
    for panel in columns.flat:
        panel.set_ylim(bottom=0)
        panel.spines[["top", "right"]].set_visible(False)
    above, below = columns[0]
    above.set_ylabel("The HP-Net's training loss")
    below.set_ylabel("Test error among accepted, %")
    below.legend(fontsize=8, frameon=False)
    return figure
