"""The command's arguments."""

from contextlib import closing
from typing import Annotated

from typer import Argument, Option, echo


def label_studio(
    url: Annotated[str, Argument(metavar="URL", help="Label Studio's address.")],
    project: Annotated[
        str, Option(metavar="TITLE|ID", help="A title that is not found makes a new project.")
    ],
    token: Annotated[
        str, Option(envvar="HPNET_TOKEN", metavar="KEY", help="From `hpnet reviewers add`.")
    ],
    api_key: Annotated[
        str,
        Option(
            envvar="LABEL_STUDIO_API_KEY",
            metavar="KEY",
            help="Label Studio's personal access token, or a legacy token.",
        ),
    ],
    server: Annotated[
        str, Option(metavar="URL", help="hpnet's address.")
    ] = "http://127.0.0.1:8000",
    tasks: Annotated[
        int, Option(min=1, max=10_000, metavar="N", help="How many to keep open.")
    ] = 200,
    size: Annotated[
        int, Option(min=16, max=16_384, metavar="PIXELS", help="An image's longest side.")
    ] = 1600,
    once: Annotated[bool, Option("--once", help="Exchange what there is, and stop.")] = False,
) -> None:
    """Send a server's queue to a Label Studio project, and bring the labels back."""
    from hpnet_cli.label_studio.api import Api
    from hpnet_cli.label_studio.project import Project
    from hpnet_cli.label_studio.queue import Queue
    from hpnet_cli.label_studio.sync import Sync

    with Queue(server, token) as queue, closing(Api(url, api_key)) as api:
        queue.check_token()
        found = Project.find_or_create(api, project)
        echo(f"Label at {found.address}")
        sync = Sync(queue, found, tasks, size)
        if once:
            echo(sync.once())
        else:
            sync.forever(echo)
