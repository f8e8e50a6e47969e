"""Writing the records, the page and the figures of the runs that have finished."""

import json

import numpy as np

from benchmarks.paper import data, figures, page
from benchmarks.paper.experiments import EXPERIMENTS
from benchmarks.paper.recorded import Runs
from benchmarks.paper.summary import summarise


def write(work, sources, folder, records):
    """`sources` are the data sets, by name, whose easiest and hardest images are drawn."""
    (folder / "images").mkdir(exist_ok=True)
    lines, scores = [], {}
    for each in EXPERIMENTS:
        for file in sorted(work.glob(f"{each.name}-[0-9]*.npz")):
            seed = int(file.stem.rpartition("-")[2])
            with np.load(file) as arrays:
                lines.append(json.dumps(summarise(each, seed, arrays)) + "\n")
            scores.setdefault(each, file)
    records.write_text("".join(lines))
    runs = Runs(lines)
    (folder / "reproduction.md").write_text(page.render(runs), "utf-8")
    drawn = {"training": figures.training(runs)} if runs.pairs else {}
    for name, pair in {pair.data: pair for pair in runs.pairs if pair.data in sources}.items():
        with np.load(scores[pair]) as arrays:
            drawn[name] = figures.extremes(arrays, data.read(name, sources[name]).test)
    for name, figure in drawn.items():
        figure.savefig(folder / "images" / f"paper-{name}.png", metadata={"Software": None})
    return folder / "reproduction.md"
