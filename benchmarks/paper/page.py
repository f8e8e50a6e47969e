"""The page that sets the recorded runs beside the paper."""

from pathlib import Path

from jinja2 import StrictUndefined, Template

from benchmarks.paper.claims import rivals, verdicts
from benchmarks.paper.experiments import DEFAULT, SCHEDULES
from benchmarks.paper.recorded import TABLE_1, TABLE_2
from benchmarks.paper.summary import METHODS
from benchmarks.runs import table

_COLUMNS = (0, 5, 10, 15, 20)
_ROWS = [f"{name}, by {score.replace('softmax', 'max-softmax')}" for name, score in METHODS]


def render(runs):
    text = Path(__file__).with_name("page.md.jinja").read_text()
    template = Template(
        text, undefined=StrictUndefined, keep_trailing_newline=True, trim_blocks=True
    )
    # Of a data set's pairs, Table 2 shows the one that is listed last.
    shown = {pair.data: pair for pair in runs.pairs}.values()
    return template.render(
        claims=table(["The paper's claim", "Where", "Measured", "Verdict"], verdicts(runs)),
        table_1=_table_1(runs),
        equal=[_table_2(runs, pair, "equal") for pair in shown],
        quantile=[_table_2(runs, pair, "quantile") for pair in shown],
        theirs=[
            table(_header(title), [[name, *row] for name, row in zip(_ROWS, rows, strict=True)])
            for title, rows in TABLE_2.items()
        ],
        data={pair.data for pair in runs.pairs},
        rivals=rivals(runs),
    )


def _spread(values):
    return f"{values.mean():.2f}" + (f" ± {values.std(ddof=1):.2f}" if len(values) > 1 else "")


def _table_1(runs):
    rows = []
    for each in (each for each in runs.experiments if each.classifier != DEFAULT):
        run = runs.first(each)
        ours = " / ".join(_spread(runs.seeds(each, f"top {n}")) for n in sorted({1, each.top}))
        size = f", at {run['size']} px" if run["size"] else ""
        epochs = f"{run['epochs']} of {SCHEDULES[each.data].epochs}{size}"
        seeds = len(runs.seeds(each, "seed"))
        rows.append([each.title, TABLE_1.get(each.name, "-"), ours, seeds, epochs])
    return table(["Classifier-HP-Net", "The paper", "Here", "Seeds", "Epochs"], rows)


def _header(title):
    return [title, *(f"{rate}%" for rate in _COLUMNS)]


def _table_2(runs, pair, kind):
    def cells(experiment, method):
        accuracy, rejected = (runs.seeds(experiment, method, key) for key in (kind, "rejected"))
        for rate in _COLUMNS:
            share = f" ({rejected[:, rate].mean():.0f})" if kind == "quantile" and rate else ""
            yield _spread(accuracy[:, rate]) + share

    rows = [
        [title, *cells(pair.alone if name == "C" else pair, f"{name} {score}")]
        for title, (name, score) in zip(_ROWS, METHODS, strict=True)
    ]
    if default := runs.default(pair.data):
        seeds = len(runs.seeds(default, "seed"))
        rows.append([f"Our default recipe (seeds: {seeds})", *cells(default, "F hardness")])
    return table(_header(pair.title), rows)
