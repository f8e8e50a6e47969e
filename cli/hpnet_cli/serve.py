"""`hpnet serve`."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from hpnet.errors import Uncertifiable
from hpnet_cli.options import Budget, Device, MaxMiss, MaxWrong, RejectRate, TargetError, Threshold


def serve(
    bundle: Annotated[
        Path | None,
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
    models_dir: Annotated[
        Path | None,
        Option(metavar="FOLDER", help="Bundles that an admin may swap to.  [default: models]"),
    ] = None,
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
        **others | {"device": device},
    )
    try:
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
