"""`hpnet serve`."""

import shlex
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from hpnet.errors import Uncertifiable
from hpnet_cli import options
from hpnet_cli.options import Budget, Device, MaxMiss, MaxWrong, RejectRate, TargetError, Threshold


def serve(
    bundle: Annotated[
        str | None,
        Argument(metavar="[BUNDLE]", help="By default the model last served, or the starter."),
    ] = None,
    host: Annotated[
        str | None, Option(metavar="ADDRESS", help="Where to listen.  [default: 127.0.0.1]")
    ] = None,
    port: Annotated[
        int | None, Option(metavar="N", help="0 takes a free one.  [default: 8000]")
    ] = None,
    target_error: TargetError = None,
    max_miss: MaxMiss = None,
    max_wrong: MaxWrong = None,
    reject_rate: RejectRate = None,
    threshold: Threshold = None,
    budget: Budget = None,
    override: Annotated[
        bool, Option("--override", help="Let these arguments undo what an admin has set.")
    ] = False,
    device: Device = "auto",
    workers: Annotated[
        int | None, Option(metavar="N", help="Processes. By default, as suits the model.")
    ] = None,
    data_dir: Annotated[
        Path | None,
        Option(metavar="FOLDER", help="For the database and the token.  [default: .hpnet]"),
    ] = None,
    models_dir: options.ModelsDir = None,
    classes: Annotated[
        str | None, Option(metavar="A,B,C", help="Start with no model, and these classes.")
    ] = None,
    learn: Annotated[
        bool, Option("--learn", help="Learn from the review queue, beside the server.")
    ] = False,
    learn_from: Annotated[
        Path | None, Option(metavar="DATA", help="Labelled images for --learn to train on too.")
    ] = None,
    no_promote: options.NoPromote = False,
) -> None:
    """Serve a bundle over HTTP. Each option is also a variable, such as HPNET_PORT."""
    from hpnet_service.process import server
    from hpnet_service.settings import Settings

    others = {
        "budget": budget,
        "host": host,
        "port": port,
        "device": None if device == "auto" else device,
        "workers": workers,
        "data_dir": data_dir,
        "models_dir": models_dir,
    }
    settings = Settings.load(
        bundle=bundle,
        target_error=target_error,
        max_miss=max_miss or None,
        max_wrong=max_wrong or None,
        reject_rate=reject_rate,
        threshold=threshold,
        override=override or None,
        classes=classes,
        learn=learn or learn_from is not None or None,
        learn_from=learn_from,
        promote=False if no_promote else None,
        **others | {"device": device},
    )
    try:
        with ExitStack() as stack:
            if settings.learn:
                from hpnet_learning import learner

                learner.check(settings)
                stack.enter_context(learner.beside(settings))
            server.serve(settings)
    except Uncertifiable as error:
        # It ends in a command, which must reach the same database and port as this one.
        words = [str(error)]
        for name, value in others.items():
            if value is not None:
                words += [f"--{name.replace('_', '-')}", shlex.quote(str(value))]
        if override and not words[0].endswith("--override"):
            words.append("--override")
        raise Uncertifiable(" ".join(words), error.reachable) from None
