"""`hpnet evaluate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from hpnet_cli import options

if TYPE_CHECKING:
    from hpnet_training.api import Result


@options.with_policy(threshold=True)
def evaluate(
    bundle: options.BundlePath,
    data: options.DataPath,
    json: options.Json = False,
    report: Annotated[Path | None, Option(metavar="FILE", help="Write an HTML report.")] = None,
    *,
    policy: options.Policy,
    group_by: options.GroupBy = None,
    device: options.Device = "auto",
) -> None:
    """Measure a bundle on labelled images. Exits 1 if they contradict its promise."""
    from hpnet_training import api

    result = api.evaluate(bundle, data, **policy, group_by=group_by, device=device)
    show(result, json, report)
    raise Exit(result.figures.contradicted)


def show(result: "Result", json: bool, report: Path | None) -> None:
    from hpnet_training.progress import say

    print(result.figures.model_dump_json(indent=2) if json else result, flush=True)
    if json and result.figures.contradiction:
        say(result.figures.contradiction)
    if report:
        result.write_report(report)
