"""`hpnet evaluate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from hpnet_cli import options

if TYPE_CHECKING:
    from hpnet_training.evaluation import Evaluation


def evaluate(
    bundle: options.BundlePath,
    data: options.DataPath,
    json: options.Json = False,
    report: Annotated[Path | None, Option(metavar="FILE", help="Write an HTML report.")] = None,
    target_error: options.TargetError = None,
    reject_rate: options.RejectRate = None,
    threshold: options.Threshold = None,
    budget: options.Budget = None,
    device: options.Device = "auto",
) -> None:
    """Measure a bundle on labelled images that it was not trained on."""
    from hpnet.predictor import Predictor
    from hpnet_training import evaluation

    predictor = Predictor.load(
        bundle,
        target_error=target_error,
        reject_rate=reject_rate,
        threshold=threshold,
        budget=budget,
        device=device,
    )
    show(evaluation.evaluate(predictor.model, predictor.policy, data), json, report)


def show(evaluation: "Evaluation", json: bool, report: Path | None) -> None:
    print(
        evaluation.figures().model_dump_json(indent=2) if json else evaluation.summary(), flush=True
    )
    if report:
        from hpnet_training.progress import say
        from hpnet_training.report import write_report

        write_report(evaluation, report)
        say(f"Wrote the report {report}.")
