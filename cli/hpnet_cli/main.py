"""The `hpnet` command. Each subcommand imports what it needs only when it runs."""

import sys

import typer

from hpnet.errors import HpnetError

app = typer.Typer(
    help="An image classifier that knows when to say no, at a certified error rate.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def main() -> None:
    try:
        app()
    except HpnetError as error:
        sys.exit(f"hpnet: {error}")
