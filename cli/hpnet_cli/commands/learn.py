"""`hpnet learn`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

from hpnet_cli import options
from hpnet_cli.commands.review import DataDir


def learn(
    data: Annotated[
        Path | None,
        Argument(metavar="[DATA]", help="Labelled images to train on, beside the queue's."),
    ] = None,
    once: Annotated[bool, Option("--once", help="Learn from the labels so far, and stop.")] = False,
    no_promote: options.NoPromote = False,
    device: options.Device = "auto",
    data_dir: DataDir = None,
    models_dir: options.ModelsDir = None,
) -> None:
    """Learn from a server's review queue, and promote each model that is certified to do more."""
    from hpnet_learning import learner
    from hpnet_service.settings import Settings

    settings = Settings.load(
        learn_from=data,
        promote=False if no_promote else None,
        device=device,
        data_dir=data_dir,
        models_dir=models_dir,
    )
    learner.check(settings)
    if once:
        echo(learner.once(settings))
    else:
        learner.forever(settings)
