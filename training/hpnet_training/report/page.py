"""Filling the templates and writing the page."""

from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from hpnet.errors import HpnetError
from hpnet.policy import percent
from hpnet_training.evaluation import Evaluation
from hpnet_training.report import classes, curves, gallery, tiers
from hpnet_training.report.outcomes import Outcomes, Share


def write_report(evaluation: Evaluation, path: Path) -> None:
    # A file name that isn't UTF-8 reaches Python with surrogates in it.
    page = _render(evaluation).encode(errors="backslashreplace")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(page)
    except OSError as error:
        raise HpnetError(
            f"Can't write the report {path}: {error.strerror}. Choose another --report."
        ) from error


def _render(evaluation: Evaluation) -> str:
    templates = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"percent": percent, "number": "{:,}".format, "brief": "{:.3g}".format}
    bundle, figures = evaluation.model.bundle, evaluation.figures()
    outcomes = Outcomes.of(evaluation)
    return templates.get_template("page.html").render(
        evaluation=evaluation,
        name=bundle.path.resolve().name,
        manifest=bundle.manifest,
        policy=evaluation.policy,
        figures=figures,
        error=Share(figures.errors, figures.accepted),
        fates=outcomes.fates(),
        risk=curves.risk_chart(evaluation, outcomes),
        histograms=curves.histograms(outcomes, figures.threshold),
        classes=classes.rows(outcomes),
        confusion=classes.confusion(outcomes),
        tiers=tiers.rows(evaluation, outcomes),
        budgets=tiers.budgets(evaluation, outcomes) if len(figures.routes) > 1 else None,
        gallery=gallery.gallery(evaluation, outcomes),
    )
