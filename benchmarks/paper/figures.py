"""The paper's Figures 1, 6, 7 and 8."""

import numpy as np
from matplotlib.figure import Figure

from benchmarks.paper.claims import rivals
from benchmarks.paper.experiments import TITLES
from benchmarks.paper.summary import BINS, RATES
from hpnet.images import picture

_SHOWN = 3


def _panels(count, height=2.9, across=3):
    across = min(count, across)
    down = -(-count // across)
    figure = Figure(figsize=(max(3.4 * across, 5), height * down), dpi=90, layout="constrained")
    panels = [figure.add_subplot(down, across, index + 1) for index in range(count)]
    for panel in panels:
        panel.spines[["top", "right"]].set_visible(False)
    return figure, panels


def extremes(arrays, samples):
    """Figure 1."""
    figure = Figure(figsize=(7.4, 3.2), dpi=90, layout="constrained")
    scores = {"max-softmax": arrays["F test doubt"], "the HP-Net": arrays["test hardness"]}
    for row, (name, score) in zip(figure.subfigures(2, 2), scores.items(), strict=True):
        order = np.argsort(score, kind="stable")
        for part, word, rows in zip(row, ["Easiest", "Hardest"], [order, order[::-1]], strict=True):
            part.suptitle(f"{word} by {name}", size=10)
            for panel, index in zip(part.subplots(1, _SHOWN), rows, strict=False):
                panel.imshow(picture(samples[index].read(), 160))
                wrong = " (missed)" if arrays["F test rank"][index] else ""
                panel.set(xticks=[], yticks=[])
                panel.set_xlabel(samples[index].label + wrong, size=8)
    return figure


def over_the_epochs(runs):
    """Figure 6."""
    figure, panels = _panels(len(runs.pairs), across=2)
    for panel, pair in zip(panels, runs.pairs, strict=True):
        run = runs.first(pair)
        lowest, low, median, high, highest = run["hardness by epoch"]
        epochs = np.arange(len(median)) + 1
        panel.fill_between(epochs, lowest, highest, color="C0", alpha=0.15, linewidth=0)
        panel.fill_between(epochs, low, high, color="C0", alpha=0.3, linewidth=0)
        panel.plot(epochs, median, "C0")
        panel.set(xlabel="Epoch", yscale="log")
        panel.set_title(pair.title, size=10)
        panel.set_ylabel("Hardness", color="C0")
        panel.xaxis.get_major_locator().set_params(integer=True)
        twin = panel.twinx()
        twin.plot(epochs, run["top 1 by epoch"], "C1")
        twin.set_ylabel("Accuracy, %", color="C1")
    return figure


def on_the_test_set(runs):
    """Figure 7."""
    pairs = [each for each in runs.experiments if each.hpnet]
    figure, panels = _panels(len(pairs), height=2.1)
    for panel, pair in zip(panels, pairs, strict=True):
        run = runs.first(pair)
        panel.stairs(100 * np.array(run["histogram"]) / run["images"], BINS, fill=True)
        facts = f"Mean {run['mean']:.2g}, variance {run['variance']:.2g}"
        panel.set(xscale="log", xlabel=facts, ylabel="% of images")
        panel.set_title(pair.title, size=10)
    return figure


def weaker_against_stronger(runs):
    """Figure 8."""
    figure, panels = _panels(len(rivals(runs)), height=3.4)
    for panel, (pair, strong) in zip(panels, rivals(runs), strict=True):
        weak, mighty = TITLES[pair.classifier], TITLES[strong.classifier]
        for label, experiment, method, style in [
            (f"{weak} F', by hardness", pair, "F' hardness", "C0"),
            (f"{weak} C, by max-softmax", pair.alone, "C softmax", "C0--"),
            (f"{mighty} C, by max-softmax", strong, "C softmax", "C1--"),
        ]:
            curve = runs.seeds(experiment, method, "equal").mean(axis=0)
            panel.plot(100 * RATES, curve, style, label=label)
        panel.axhline(curve[0], color="C1", linewidth=0.8, label=f"{mighty} C, none rejected")
        panel.set(xlabel="Test images rejected, %", ylabel="Accuracy among the rest, %")
        panel.set_title(pair.title.partition(",")[0], size=10)
        panel.legend(fontsize=7, frameon=False)
    return figure


def drawn(runs):
    """By number: those that the recorded runs allow."""
    figures = {6: over_the_epochs, 7: on_the_test_set} if runs.pairs else {}
    figures |= {8: weaker_against_stronger} if rivals(runs) else {}
    return {number: draw(runs) for number, draw in figures.items()}
