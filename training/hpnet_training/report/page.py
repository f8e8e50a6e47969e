"""Filling the templates and writing the page."""

from functools import cache
from pathlib import Path

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from hpnet.errors import HpnetError
from hpnet.policy.promises import percent
from hpnet_training.evaluation.evaluate import Evaluation
from hpnet_training.evaluation.figures import figures_of
from hpnet_training.report import classes, curves, gallery, mistakes, routes
from hpnet_training.report.outcomes import Outcomes, Share


def write_report(evaluation: Evaluation, path: Path) -> Path:
    """Write the page, and beside it a CSV of the likely label mistakes. Gives the CSV's path."""
    table = mistakes.path_beside(path)
    # A file name that isn't UTF-8 reaches Python with surrogates in it.
    page = _render(evaluation, table.name).encode(errors="backslashreplace")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(page)
        mistakes.write(evaluation, table)
    except OSError as error:
        raise HpnetError(
            f"Can't write the report {path}: {error.strerror}. Choose another --report."
        ) from error
    return table


def _brief(hardness: float) -> str:
    return np.format_float_positional(hardness, precision=3, fractional=False, trim="-")


@cache
def _page() -> Template:
    templates = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"percent": percent, "number": "{:,}".format, "brief": _brief}
    return templates.get_template("page.html")


def _render(evaluation: Evaluation, mistakes_file: str) -> str:
    bundle, figures = evaluation.model.bundle, figures_of(evaluation)
    outcomes = Outcomes.of(evaluation)
    return _page().render(
        evaluation=evaluation,
        name=bundle.path.resolve().name,
        manifest=bundle.manifest,
        policy=evaluation.policy,
        figures=figures,
        error=Share(figures.errors, figures.accepted),
        fates=outcomes.fates(),
        risk=curves.risk_chart(evaluation, outcomes),
        histograms=curves.histograms(outcomes, figures.threshold),
        classes=classes.rows(outcomes, evaluation.policy.error_bound or 1),
        mistakes_file=mistakes_file,
        confusion=classes.confusion(outcomes),
        route_rows=routes.rows(evaluation, outcomes),
        budgets=routes.budgets(evaluation, outcomes) if len(figures.routes) > 1 else None,
        gallery=gallery.gallery(evaluation, outcomes),
    )
