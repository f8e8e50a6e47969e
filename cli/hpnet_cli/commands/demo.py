"""`hpnet demo`."""

import shlex
import signal
import sysconfig
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path
from time import sleep
from typing import Annotated

from typer import Option, echo


def demo(
    port: Annotated[int, Option(metavar="N", help="A free one is used if this is taken.")] = 8000,
    exit_after: Annotated[bool, Option("--exit", help="Stop after the samples.")] = False,
) -> None:
    """Serve the starter bundle, send it samples, and say what to try next."""
    from hpnet_service.models.catalogue import starter
    from hpnet_service.process.server import PortTaken, running
    from hpnet_service.settings import Settings
    from hpnet_service.storage.token import TOKEN_FILE, admin_token

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="hpnet-demo-")))
        # Built without the HPNET_* variables, so that the demo never touches a real database.
        settings = Settings.model_construct(bundle=starter(), data_dir=folder, port=port)
        try:
            url = stack.enter_context(running(settings))
        except PortTaken:
            url = stack.enter_context(running(settings.model_copy(update={"port": 0})))
        sample = _show_samples(url, starter() / "samples")
        if exit_after:
            return
        token = f'-H "Authorization: Bearer $(cat {shlex.quote(str(folder / TOKEN_FILE))})"'
        # In full, since `make demo` leaves its environment off the PATH.
        program = shlex.quote(str(Path(sysconfig.get_path("scripts"), "hpnet")))
        echo(
            f"\nTry next, in another terminal:\n"
            f"  curl --data-binary {shlex.quote(f'@{sample}')} {url}/classify\n"
            f"  curl -X PUT {token} \\\n"
            f"""       -d '{{"reject_rate": "30%"}}' {url}/admin/threshold\n"""
            f"  {program} train YOUR_IMAGES --out models/mine --target-error 2%\n"
            f"Label the rejected samples at {url}/ with this token:\n"
            f"  {admin_token(settings)}\n"
            f"The API is at {url}/docs. Ctrl-C stops the server."
        )
        while True:
            sleep(3600)


def _show_samples(url: str, folder: Path) -> Path:
    """Classify the samples over HTTP, show one of each outcome, and give the first's path."""
    from hpnet.client import Client

    paths = sorted(folder.glob("*/*.png"))
    with Client(url) as client:
        model = client.model()
        answers = {path: client.predict(path) for path in paths}
    echo(f"Serving the starter bundle ({len(model.classes)} classes) at {url}\n{model.guarantee}")
    accepted = [path for path in paths if answers[path].status == "accepted"]
    rejected = [path for path in paths if path not in accepted]
    for path in accepted[:1] + rejected[:1]:
        answer = answers[path]
        outcome, relation = (f"as {answer.label}", "<=") if answer.label else ("for a person", ">")
        echo(
            f"\n{path.relative_to(folder)}: {answer.status} {outcome} "
            f"(hardness {answer.hardness:.3f} {relation} threshold {answer.threshold:.3f})\n"
            f"  {answer.model_dump_json(exclude={'top', 'reference'})}"
        )
    right = sum(answers[path].label == path.parent.name for path in accepted)
    echo(
        f"\nOf {len(paths)} samples, {len(accepted)} were accepted ({right} of them right) and "
        f"{len(rejected)} rejected."
    )
    return paths[0]
