"""The `hpnet` command. Each subcommand imports what it needs only when it runs."""

import sys

import typer

from hpnet.errors import HpnetError
from hpnet_cli.classify import classify
from hpnet_cli.compare import compare
from hpnet_cli.demo import demo
from hpnet_cli.evaluate import evaluate
from hpnet_cli.learn import learn
from hpnet_cli.review import review, reviewers
from hpnet_cli.serve import serve
from hpnet_cli.train import calibrate, train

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
        sys.exit(f"hpnet: {error}")
