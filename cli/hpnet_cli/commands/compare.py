"""`hpnet compare`."""

from typing import Annotated

from typer import Argument

from hpnet_cli import options


def compare(
    old: Annotated[str, Argument(metavar="OLD", help="The bundle that is served.")],
    new: Annotated[str, Argument(metavar="NEW", help="The one that may replace it.")],
    data: options.DataPath,
    json: options.Json = False,
    target_error: options.TargetError = None,
    max_miss: options.MaxMiss = None,
    max_wrong: options.MaxWrong = None,
    reject_rate: options.RejectRate = None,
    budget: options.Budget = None,
    group_by: options.GroupBy = None,
    device: options.Device = "auto",
) -> None:
    """Set two bundles side by side, on labelled images that neither was trained on."""
    from hpnet_training import api
    from hpnet_training.evaluation.summaries import side_by_side

    found = api.compare(
        old,
        new,
        data,
        target_error=target_error,
        max_miss=max_miss,
        max_wrong=max_wrong,
        reject_rate=reject_rate,
        budget=budget,
        group_by=group_by,
        device=device,
    )
    print(found.model_dump_json(indent=2) if json else side_by_side(found))
