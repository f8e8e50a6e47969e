"""`hpnet compare`."""

from typing import Annotated

from typer import Argument

from hpnet_cli import options


@options.with_policy(threshold=False)
def compare(
    old: Annotated[str, Argument(metavar="OLD", help="The bundle that is served.")],
    new: Annotated[str, Argument(metavar="NEW", help="The one that may replace it.")],
    data: options.DataPath,
    json: options.Json = False,
    *,
    policy: options.Policy,
    group_by: options.GroupBy = None,
    device: options.Device = "auto",
) -> None:
    """Set two bundles side by side, on labelled images that neither was trained on."""
    from hpnet_training import api
    from hpnet_training.evaluation.summaries import side_by_side

    found = api.compare(old, new, data, **policy, group_by=group_by, device=device)
    print(found.model_dump_json(indent=2) if json else side_by_side(found))
