"""What `hpnet evaluate` and `hpnet compare` print."""

from collections.abc import Mapping

from hpnet.inference.comparison import Comparison, PairedTest, Side
from hpnet.policy.promises import percent
from hpnet_training.evaluation.evaluate import Evaluation
from hpnet_training.evaluation.figures import ClassFigures, PromiseFigures, figures_of
from hpnet_training.progress import printable

_SHOWN = 20


def summary(evaluation: Evaluation) -> str:
    got = figures_of(evaluation)
    lines = [
        f"On {got.images:,} {evaluation.source}, at {evaluation.policy.limits}:",
        f"  coverage     {percent(got.coverage)} ({got.accepted:,} accepted)",
        f"  error        {percent(got.selective_error or 0)} of those ({got.errors:,} wrong)",
        *(_for_class(each) for each in got.promises if each.label),
        f"  worst class  {_worst_class(got.classes)}",
        f"  accuracy     {percent(got.accuracy)} with nothing rejected",
        f"  AURC x 1000  {1e3 * got.aurc:.3g} (max-softmax: {1e3 * got.max_softmax_aurc:.3g})",
        f"  HP-Net       rejects {percent(got.rejected_by_hpnet)} before any classifier runs",
    ]
    if len(got.routes) > 1:
        use = ", ".join(f"{name} {percent(share)}" for name, share in got.routes.items())
        lines.append(f"  routes       {use}; cost {got.cost:.2f} on a budget of {got.budget:g}")
    return printable("\n".join([*lines, got.contradiction or got.guarantee]))


def _for_class(got: PromiseFigures) -> str:
    what = "missed" if got.kind == "max_miss" else "wrong"
    rate = percent(got.errors / max(got.images, 1))
    return f"  {what:<12} {got.label}: {rate} ({got.errors:,} of {got.images:,})"


def _worst_class(classes: Mapping[str, ClassFigures]) -> str:
    name, worst = max(classes.items(), key=lambda each: each[1].miss_rate or 0)
    if not worst.miss_rate:
        return "none is missed: no image was accepted as another class"
    return (
        f"{name}: {percent(worst.miss_rate)} missed ({worst.missed:,} of its {worst.images:,} "
        "images accepted as another class)"
    )


def side_by_side(found: Comparison) -> str:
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
