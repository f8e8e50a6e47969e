"""`hpnet evaluate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from hpnet_cli import options

if TYPE_CHECKING:
    from hpnet_training.api import Result


def evaluate(
    bundle: options.BundlePath,
    data: options.DataPath,
    json: options.Json = False,
    report: Annotated[Path | None, Option(metavar="FILE", help="Write an HTML report.")] = None,
    target_error: options.TargetError = None,
    max_miss: options.MaxMiss = None,
    max_wrong: options.MaxWrong = None,
    reject_rate: options.RejectRate = None,
    threshold: options.Threshold = None,
    budget: options.Budget = None,
    group_by: options.GroupBy = None,
    device: options.Device = "auto",
) -> None:
    """Measure a bundle on labelled images. Exits 1 if they contradict its promise."""
    from hpnet_training import api

    result = api.evaluate(
        bundle,
        data,
        target_error=target_error,
        max_miss=max_miss,
        max_wrong=max_wrong,
        reject_rate=reject_rate,
        budget=budget,
        threshold=threshold,
        group_by=group_by,
        device=device,
    )
    show(result, json, report)
    raise Exit(result.figures.contradicted)


def show(result: "Result", json: bool, report: Path | None) -> None:
    from hpnet_training.progress import say

    print(result.figures.model_dump_json(indent=2) if json else result, flush=True)
    if json and result.figures.contradiction:
        say(result.figures.contradiction)
    if report:
        result.write_report(report)
