"""`hpnet demo`."""

import secrets
import shlex
import signal
import sysconfig
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path
from time import sleep
from typing import Annotated

from typer import Option, echo

_TOKEN_PREFIX = "hpnet-demo-"
"""The page puts this before the secret in a link, so a link opens nothing but a demo."""
_AUDIT_RATE = 0.25
"""Enough for a few hundred images to show an audited error."""


def demo(
    port: Annotated[int, Option(metavar="N", help="A free one is used if this is taken.")] = 8000,
    exit_after: Annotated[bool, Option("--exit", help="Stop after the samples.")] = False,
) -> None:
    """Serve the starter bundle, send it samples, and say what to try next."""
    from pydantic import SecretStr

    from hpnet_cli.demo_traffic import send_history, show_gallery
    from hpnet_service.models.catalogue import starter
    from hpnet_service.process.server import PortTaken, running
    from hpnet_service.settings import Settings

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    secret = secrets.token_hex(16)
    token = _TOKEN_PREFIX + secret
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        # Built without the HPNET_* variables, so that the demo never touches a real database.
        settings = Settings.model_construct(
            bundle=starter(),
            data_dir=Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="hpnet-demo-"))),
            port=port,
            admin_token=SecretStr(token),
            audit_rate=_AUDIT_RATE,
            audit_daily_limit=10_000,
        )
        try:
            url = stack.enter_context(running(settings))
        except PortTaken:
            url = stack.enter_context(running(settings.model_copy(update={"port": 0})))
        echo(
            "Serving the starter bundle. It knows ten kinds of clothing, as grey pictures of 28x28 "
            "pixels."
        )
        send_history(url, token, starter() / "history.png")
        sample = show_gallery(url, starter() / "gallery")
        if exit_after:
            return
        # In full, since `make demo` leaves its environment off the PATH.
        program = shlex.quote(str(Path(sysconfig.get_path("scripts"), "hpnet")))
        echo(
            f"\nIn another terminal:\n"
            f"  curl --data-binary {shlex.quote(f'@{sample}')} {url}/classify\n"
            f'  curl -X PUT -H "Authorization: Bearer {token}" \\\n'
            f"""       -d '{{"reject_rate": "30%"}}' {url}/admin/threshold\n"""
            f"  {program} train YOUR_IMAGES --out models/mine --target-error 2%\n"
            f"\nTry samples, review and tune in your browser. This link signs you in:\n"
            f"\n  {url}/#demo={secret}\n"
            f"\nThe API is at {url}/docs. Ctrl-C stops the demo, and deletes all that it stored."
        )
        while True:
            sleep(3600)
