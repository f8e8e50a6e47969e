"""An old bundle against a new one, on the images that neither was trained on."""

from pathlib import Path

from hpnet import comparison
from hpnet.bundle.locations import Location
from hpnet.bundle.provenance import Provenance
from hpnet.comparison import Comparison, Example, PairedTest, Side
from hpnet.inference.model import Model
from hpnet.policy.intent import Intent
from hpnet.policy.promises import percent
from hpnet_training import datasets
from hpnet_training.bundling.records import labels_of
from hpnet_training.evaluate import unknown_labels, usable_policy
from hpnet_training.progress import printable, say, track

_SHOWN = 20


def compare(
    old: Location,
    new: Location,
    data: Path,
    change: Intent | None = None,
    *,
    device: str = "auto",
    group_by: str | None = None,
) -> Comparison:
    """Each runs under its own policy, with `change` applied to both."""
    models = [Model.load(path, device) for path in (old, new)]
    sides = [(model, usable_policy(model, change or Intent())) for model in models]
    seen = Provenance.of([model.bundle.provenance for model, _ in sides])
    known = [name for model, _ in sides for name in model.bundle.manifest.names]
    held = datasets.held_out(data, seen, "evaluate", group_by=group_by, known=known)
    for note in (*held.notes, *unknown_labels(known, held.samples, labels_of(held.samples, known))):
        say(note)
    examples = (Example(s.name, s.label, s.read()) for s in track(held.samples, "Comparing"))
    return comparison.compare(sides[0], sides[1], examples)


def summary(found: Comparison) -> str:
    def column(side: Side) -> list[str]:
        figures = [percent(side.coverage), percent(side.error or 0), f"{side.milliseconds:.3g} ms"]
        return [*figures, *(f"{c.accepted:,} / {c.missed:,}" for c in side.classes.values())]

    names = [f"{name} ({counts.images:,})" for name, counts in found.old.classes.items()]
    titles = ["coverage", "error", "an image", *names]
    width = max(map(len, titles))
    rows = zip(
        ["", *titles], ["old", *column(found.old)], ["new", *column(found.new)], strict=False
    )
    table = [f"  {title:{width}}  {old:>12}  {new:>12}" for title, old, new in rows]
    changes = [
        f"  {c.image} ({c.label}): {c.old or 'rejected'} -> {c.new or 'rejected'}"
        for c in sorted(found.changes, key=lambda c: c.new in (None, c.label))[:_SHOWN]
    ]
    lines = [
        f"On {found.images:,} images:",
        *table[:4],
        "Accepted / accepted as another class:",
        *table[4:],
        _verdict("Accepted", found.accepted),
        _verdict("Answered wrongly", found.wrong),
        f"{len(found.changes):,} answers changed. New mistakes come first, and --json lists all.",
        *changes,
    ]
    return printable("\n".join(lines))


def _verdict(what: str, test: PairedTest) -> str:
    cause = "more than chance explains" if test.p_value < 0.05 else "which chance can explain"
    return (
        f"{what} by one alone: {test.only_old:,} by the old and {test.only_new:,} by the new, "
        f"{cause} (p = {test.p_value:.2g})."
    )
