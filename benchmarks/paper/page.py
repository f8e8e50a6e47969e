"""The page that sets the recorded runs beside the paper."""

from pathlib import Path

from jinja2 import StrictUndefined, Template

from benchmarks.paper.claims import verdicts
from benchmarks.paper.recorded import TABLE_1
from benchmarks.paper.summary import RATE
from benchmarks.runs import table


def render(runs):
    text = Path(__file__).with_name("page.md.jinja").read_text()
    template = Template(
        text, undefined=StrictUndefined, keep_trailing_newline=True, trim_blocks=True
    )
    return template.render(
        claims=table(["Claim", "Where", "Accuracy", "Verdict"], verdicts(runs)),
        rejection=_rejection(runs),
        accuracy=_accuracy(runs),
        rate=RATE,
        data={pair.data for pair in runs.pairs},
    )


def _rejection(runs):
    rows = []
    for pair in runs.matched:
        columns = [
            runs.seeds(pair, "F' hardness", 0),
            runs.seeds(pair, "F' hardness", RATE),
            runs.seeds(pair, "F' softmax", RATE),
        ]
        rows.append([pair.title, *(f"{each.mean():.2f}" for each in columns)])
    return table(["Pair", "None rejected", "By hardness", "By max-softmax"], rows)


def _accuracy(runs):
    rows = []
    for each in runs.experiments:
        run, tops = runs.first(each), sorted({1, each.top})
        ours = " / ".join(f"{runs.seeds(each, f'top {n}').mean():.2f}" for n in tops)
        theirs = TABLE_1.get(each.name.removesuffix("-tuned"), "-")
        epochs = f"{run['epochs']}, at {run['size']} px" if run["size"] else run["epochs"]
        rows.append([each.title, theirs, ours, epochs, len(runs.seeds(each, "seed"))])
    return table(["Networks", "Paper", "Here", "Epochs", "Seeds"], rows)
