"""The `hpnet` command. Each subcommand imports what it needs only when it runs."""

import sys

import typer

from hpnet.errors import HpnetError
from hpnet_cli.commands.classify import classify
from hpnet_cli.commands.compare import compare
from hpnet_cli.commands.demo import demo
from hpnet_cli.commands.evaluate import evaluate
from hpnet_cli.commands.learn import learn
from hpnet_cli.commands.review import review, reviewers
from hpnet_cli.commands.serve import serve
from hpnet_cli.commands.train import calibrate, train

app = typer.Typer(
    help="An image classifier that knows when to say no, at a certified error rate.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (demo, train, calibrate, evaluate, compare, classify, serve, learn):
    app.command()(command)
app.add_typer(review, name="review")
app.add_typer(reviewers, name="reviewers")


def main() -> None:
    try:
        app()
    except HpnetError as error:
        from hpnet_training.progress import printable

        sys.exit(printable(f"hpnet: {error}"))
