"""The experiments of Takhirov's "Adaptive Classification and More", with hpnet's own chooser.

    OMP_NUM_THREADS=1 python -m benchmarks.rejection.adaptive_classification PENDIGITS OUT

Writes results.md and adaptive-classification.png. docs/adaptive-classification.md explains them.
"""

import argparse
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from matplotlib.figure import Figure
from PIL import Image
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict
from sklearn.svm import SVC, LinearSVC

from hpnet.policy.routing import choose, price_for
from hpnet_training.heads.chooser import HARD_WEIGHT, Chooser, pseudo_labels

COSTS = (0.0, 1.0)
"""The easy classifier is free, as the HP-Net's class head is. So cost is the share of hard use."""
EVEN_PRICE = 0.5
"""At this price the chooser picks the likelier weighted class, as the text's does."""
BUDGETS = (0, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.5, 1)
TEXT = {
    1: (95.25, 0.0),
    3: (95.25, 0.0),
    9: (96.0, 1.0),
    27: (98.0, 14.25),
    81: (97.75, 23.25),
    243: (98.25, 28.5),
    729: (98.25, 31.25),
    2187: (98.25, 31.75),
    6561: (98.5, 32.75),
    19683: (98.5, 33.0),
}
"""The text's accuracy and hard use, in percent, for each hard weight."""
BLUE, YELLOW, RED, GREY = "#3b75af", "#e0b030", "#c9302c", "#b8b8b8"


@dataclass(frozen=True)
class Outcomes:
    """What the chooser sees of some points, and whether each classifier is right on them."""

    signals: torch.Tensor
    right: np.ndarray

    @classmethod
    def of(cls, easy_chances, hard_answers, labels):
        """As in a bundle, the signal is the free classifier's log-odds for its own answer."""
        belief = easy_chances.max(axis=1).clip(max=1 - 1e-9)
        odds = torch.tensor(np.log(belief / (1 - belief)), dtype=torch.float32)
        right = np.stack([easy_chances.argmax(axis=1), hard_answers], axis=1) == labels[:, None]
        return cls(odds[:, None], right)

    def chooser(self, hard_weight=HARD_WEIGHT):
        return Chooser(self.signals, torch.from_numpy(self.right), float(hard_weight))

    def shortfall(self, chooser):
        return chooser(self.signals).numpy()

    def score(self, routes):
        """Accuracy and hard use, in percent."""
        accuracy = self.right[np.arange(len(routes)), routes].mean()
        return 100 * accuracy, 100 * np.take(COSTS, routes).mean()

    def __getitem__(self, rows):
        return Outcomes(self.signals[rows], self.right[rows])


def fit(easy, hard, train, test):
    """Fit both classifiers. Returns out-of-fold outcomes on `train`, and outcomes on `test`."""
    chances = cross_val_predict(easy, *train, method="predict_proba")
    held_out = Outcomes.of(chances, cross_val_predict(hard, *train), train[1])
    easy.fit(*train)
    hard.fit(*train)
    return held_out, Outcomes.of(easy.predict_proba(test[0]), hard.predict(test[0]), test[1])


def wave(random, count):
    """Uniform points in a square, labelled by their side of a line with a wave on it."""
    points = random.uniform(-1, 1, (count, 2))
    x, y = points.T
    return points, (y > 0.5 * x + 0.16 * np.sin(2 * np.pi * x)).astype(int)


def band(easy, points, labels):
    """The text's first chooser: two separators around the easy classifier's training mistakes."""
    height = easy.decision_function(points) / easy.coef_[0, 1]
    bias = np.abs(height[easy.predict(points) != labels]).max()
    return bias, [LinearSVC(C=100).fit(points, side) for side in (height < bias, height > -bias)]


def table(header, rows):
    return "\n".join(
        "| " + " | ".join(row) + " |" for row in [header, ["--:"] * len(header), *rows]
    )


def percents(*values):
    return [f"{value:.2f}%" for value in values]


def scatter(axes, title, points, kinds, colours, lines=()):
    axes.scatter(*points.T, c=np.array(colours)[kinds], s=4, linewidths=0)
    ends = np.array([-1, 1])
    for line, style in lines:
        (a, b), c = line.coef_[0], line.intercept_[0]
        axes.plot(ends, -(a * ends + c) / b, style, color="black", linewidth=1)
    axes.set(title=title, xlim=(-1, 1), ylim=(-1, 1), xticks=[], yticks=[])


def synthetic(panels):
    random = np.random.default_rng(0)
    train, test = wave(random, 1600), wave(random, 4000)
    easy = LogisticRegression(C=100)
    held_out, tested = fit(easy, SVC(C=100, gamma=2), train, test)

    bias, separators = band(easy, *train)
    inside = np.equal(*(separator.predict(test[0]) for separator in separators)).astype(int)
    everywhere = np.ones_like(inside)
    ways = {
        "Easy classifier alone": 0 * everywhere,
        "Hard classifier alone": everywhere,
        f"Band of ±{bias:.3f}, two separators": inside,
    }
    routes = {w: choose(tested.shortfall(held_out.chooser(w)), COSTS, EVEN_PRICE) for w in TEXT}
    sweep = {weight: tested.score(each) for weight, each in routes.items()}

    pseudo = pseudo_labels(torch.from_numpy(held_out.right)).numpy()
    boundary = [(easy, "-")]
    edges = boundary + [(separator, "--") for separator in separators]
    scatter(panels[0], "True labels, easy boundary", *train, [BLUE, YELLOW], boundary)
    scatter(panels[1], "Band and its two separators", test[0], inside, [GREY, RED], edges)
    scatter(panels[2], "Automatic pseudo-labels", train[0], pseudo, [GREY, RED], boundary)
    for axes, weight in zip(panels[3:6], (9, 81, 19683), strict=True):
        scatter(axes, f"Chooser, hard weight {weight:,}", test[0], routes[weight], [GREY, RED])
    for name, points, colour in [("here", sweep, RED), ("the text", TEXT, BLUE)]:
        accuracy, use = zip(*points.values(), strict=True)
        panels[6].plot(use, accuracy, "o-", color=colour, markersize=3, label=name)
    panels[6].set_title("Hard weight from 1 to 19,683")

    return [
        table(
            ["Synthetic data", "Accuracy", "Hard use"],
            [[name, *percents(*tested.score(each))] for name, each in ways.items()],
        ),
        f"{pseudo.mean():.2%} of the training points have the pseudo-label hard.",
        table(
            ["Hard weight", "Accuracy", "Hard use", "The text's accuracy", "The text's hard use"],
            [[f"{weight:,}", *percents(*sweep[weight], *TEXT[weight])] for weight in TEXT],
        ),
    ]


def read_digits(path):
    rows = np.loadtxt(path, delimiter=",", dtype=int)
    return rows[:, :-1] / 50 - 1, rows[:, -1]


def hard_digits(strip, strokes, *answers):
    """Digits that only the polynomial gets right, titled as in the text."""
    true, polynomial, linear = answers
    rows = np.flatnonzero((polynomial == true) & (linear != true))
    one_of_each = rows[np.unique(true[rows], return_index=True)[1]]
    for axes, row in zip(strip.subplots(1, len(one_of_each)), one_of_each, strict=True):
        axes.plot(*strokes[row].reshape(-1, 2).T, "o-", color=BLUE, markersize=3)
        axes.set(title=f"T:{true[row]}/P:{polynomial[row]}/L:{linear[row]}", xticks=[], yticks=[])


def pendigits(folder, axes, strip):
    train, test = (read_digits(folder / f"pendigits.{kind}") for kind in ("tra", "tes"))
    easy, hard = (
        LogisticRegression(C=10, max_iter=2000),
        SVC(kernel="poly", degree=2, coef0=1, C=10),
    )
    held_out, others = fit(easy, hard, train, test)
    hard_digits(strip, *test, hard.predict(test[0]), easy.predict(test[0]))
    chooser = held_out.chooser()
    # Other people wrote the test file, and a budget holds only on traffic like that which set it.
    order = np.random.default_rng(0).permutation(len(test[1]))
    validation, tested = others[order[::2]], others[order[1::2]]
    shortfall = tested.shortfall(chooser)

    def routed(budget, priced_on):
        price = price_for(budget, priced_on.shortfall(chooser), COSTS)
        return tested.score(choose(shortfall, COSTS, price))

    accuracy, use = np.array([routed(budget, validation) for budget in BUDGETS]).T
    shifted = [routed(budget, held_out)[1] for budget in BUDGETS]
    linear, polynomial = 100 * tested.right.mean(axis=0)
    random = linear + (polynomial - linear) * use / 100
    oracle = np.minimum(linear + use, 100 * tested.right.any(axis=1).mean())

    axes.plot(use, oracle, ":", color="black", label="oracle")
    axes.plot(use, accuracy, "o-", color=RED, markersize=3, label="chooser")
    axes.plot(use, random, color=GREY, label="random")
    axes.set_title("Pendigits, budgets from 0 to 1")
    header = ["Budget", "Hard use", "Chooser", "Random", "Oracle", "Hard use, priced on training"]
    rows = zip(BUDGETS, use, accuracy, random, oracle, shifted, strict=True)
    return [table(header, [[f"{budget:g}", *percents(*rest)] for budget, *rest in rows])]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("pendigits", type=Path, help="holds pendigits.tra and pendigits.tes")
    parser.add_argument("out", type=Path, help="the folder for the tables and the figure")
    arguments = parser.parse_args()
    for name in ("pendigits.tra", "pendigits.tes"):
        if not (arguments.pendigits / name).is_file():
            parser.error(f"{arguments.pendigits} holds no {name}")
    arguments.out.mkdir(parents=True, exist_ok=True)

    figure = Figure(figsize=(13, 7.8), dpi=90, layout="constrained")
    above, strip = figure.subfigures(2, 1, height_ratios=[9, 2])
    grid = above.subplots(2, 4)
    panels = [*grid[:, :3].ravel(), *grid[:, 3]]
    parts = synthetic(panels) + pendigits(arguments.pendigits, panels[7], strip)
    results = "\n\n".join(parts) + "\n"
    for axes in panels[6:]:
        axes.set(xlabel="Hard use, %", ylabel="Accuracy, %")
        axes.legend(loc="lower right")
    picture = arguments.out / "adaptive-classification.png"
    figure.savefig(picture)
    Image.open(picture).quantize(64, Image.Quantize.FASTOCTREE).save(picture, optimize=True)
    (arguments.out / "results.md").write_text(results, encoding="utf-8")
    print(results, end="")


if __name__ == "__main__":
    main()
