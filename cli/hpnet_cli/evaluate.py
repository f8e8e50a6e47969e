"""`hpnet evaluate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from hpnet_cli import options

if TYPE_CHECKING:
    from hpnet_training.evaluate import Evaluation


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
    from hpnet.inference.model import Model
    from hpnet.policy.intent import Intent
    from hpnet_training.evaluate import STAND_IN, evaluate, starting_policy
    from hpnet_training.progress import say

    change = Intent.parse(
        target_error=target_error,
        max_miss=max_miss,
        max_wrong=max_wrong,
        reject_rate=reject_rate,
        threshold=threshold,
        budget=budget,
    )
    model = Model.load(bundle, device)
    policy, refusal = starting_policy(model, change)
    if refusal and change.promises:
        raise refusal
    if refusal:
        say(f"{refusal}\n{STAND_IN}")
    result = evaluate(model, policy, data, group_by)
    show(result, json, report)
    raise Exit(result.figures().contradicted)


def show(evaluation: "Evaluation", json: bool, report: Path | None) -> None:
    from hpnet_training.progress import say

    figures = evaluation.figures()
    print(figures.model_dump_json(indent=2) if json else evaluation.summary(), flush=True)
    if json and figures.contradiction:
        say(figures.contradiction)
    if report:
        from hpnet_training.report import write_report

        mistakes = write_report(evaluation, report)
        say(f"Wrote the report {report}.")
        say(f"Wrote its likely label mistakes to {mistakes}.")
