"""`hpnet review` and `hpnet reviewers`. They work on the database, with or without a server."""

import shlex
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer, echo

if TYPE_CHECKING:
    from hpnet_service.review.export import Exported
    from hpnet_service.storage.queue import Queue

review = Typer(help="Export and purge what people have labelled.", no_args_is_help=True)
reviewers = Typer(help="Add, list and revoke the people who label.", no_args_is_help=True)

DataDir = Annotated[
    Path | None,
    Option(
        metavar="FOLDER", help="The server's, unless HPNET_DATABASE_URL is set.  [default: .hpnet]"
    ),
]
Name = Annotated[str, Argument(metavar="NAME", help="Recorded with each of their labels.")]


@contextmanager
def _queue(data_dir: Path | None, create: bool = False) -> Iterator["Queue"]:
    from hpnet.errors import HpnetError
    from hpnet_service.settings import Settings
    from hpnet_service.storage.database import FILE, Database
    from hpnet_service.storage.queue import Queue

    settings = Settings.load(data_dir=data_dir)
    if not settings.database_url and not (settings.data_dir / FILE).exists():
        missing = f"{settings.data_dir.absolute()} holds no database"
        if not create:
            raise HpnetError(f"{missing}. Give the server's --data-dir or HPNET_DATABASE_URL.")
        echo(f"{missing}, so one is made. The server must use the same --data-dir.", err=True)
    with closing(Database(settings)) as database, database.explained():
        database.migrate()
        yield Queue(database, settings)


@review.command()
def export(
    out: Annotated[Path, Option(metavar="FOLDER", help="A new or empty folder.")],
    data_dir: DataDir = None,
) -> None:
    """Write the labelled images as class folders and a CSV, with audits apart."""
    from hpnet_service.review.export import export

    with _queue(data_dir) as queue:
        done = export(queue, out)
    echo("\n".join(_advice(done, out)))


def _advice(done: "Exported", out: Path) -> Iterator[str]:
    """The commands run one after the other: the second calibrates what the first trained."""
    from hpnet_service.review.folders import AUDITS, UNPLACED

    yield f"Exported to {out}:\n  Rejected images, to train on: {done.training:,}"
    if done.training:
        reviewed = f"--reviewed {shlex.quote(str(out))}"
        yield f"      hpnet train DATA {reviewed} --keep-splits-of BUNDLE --out BUNDLE2"
    yield f"  Audits, to calibrate on: {done.audits:,}"
    if done.audits:
        old, new = ("BUNDLE2", "BUNDLE3") if done.training else ("BUNDLE", "BUNDLE2")
        add = "" if done.alarm else " --add"
        yield f"      hpnet calibrate {old} {shlex.quote(str(out / AUDITS))}{add} --out {new}"
    if done.unplaced:
        yield f"  Images that fit no class, in {out / UNPLACED}: {done.unplaced:,}"
    if done.audits and done.alarm:
        yield (
            "The alarm has fired, so the command replaces the old calibration images. If the "
            f"traffic changed, first delete the rows of {out / AUDITS / 'labels.csv'} whose "
            "drawn_at is before the change."
        )
    if done.unknown:
        yield (
            f"Audits that were skipped or expired: {done.unknown:,}. Each counts as an error if "
            "it is accepted. To certify more, label them and export again before you purge."
        )
    if done.held_back:
        yield (
            f"Audits left for the next export: {done.held_back:,}. The oldest of them has yet to "
            "be labelled or skipped, and those that get a label first are no fair sample."
        )
    if not done.recorded:
        yield (
            "The export is complete, but the database could not note that, so a purge will keep "
            "these images. Check its disk, then export again before you purge."
        )
    if done.erased:
        yield (
            f"Audits whose image was erased: {done.erased:,}. If they were hard images, "
            "calibrating without them understates the error."
        )


@review.command()
def purge(data_dir: DataDir = None) -> None:
    """Erase the stored images that have been exported. Their labels stay."""
    from hpnet_service.review.images import purge

    with _queue(data_dir) as queue:
        gone = purge(queue)
    echo(f"Purged {gone.images:,} exported images ({gone.bytes / 2**20:,.1f} MiB).")
    if gone.kept:
        echo(f"Kept {gone.kept:,} that the learner uses, until it has not run for a week.")


@reviewers.command()
def add(name: Name, data_dir: DataDir = None) -> None:
    """Print a new reviewer's token. It works at once, and is shown only now."""
    from hpnet_service.review.reviewers import add

    with _queue(data_dir, create=True) as queue:
        echo(add(queue.database, name))


@reviewers.command("list")
def list_all(data_dir: DataDir = None) -> None:
    """Show who may label, and who no longer may."""
    from hpnet_service.review.reviewers import everyone

    with _queue(data_dir) as queue:
        people = everyone(queue.database)
    for person in people:
        state = "revoked" if person.revoked_at else "added"
        echo(f"{person.name}\t{state} {person.revoked_at or person.added_at:%Y-%m-%d %H:%M} UTC")
    if not people:
        echo("There are no reviewers yet. Add one with `hpnet reviewers add NAME`.", err=True)


@reviewers.command()
def revoke(name: Name, data_dir: DataDir = None) -> None:
    """End a reviewer's access at once. Their labels stay."""
    from hpnet_service.review.reviewers import revoke

    with _queue(data_dir) as queue:
        revoke(queue.database, name)
    echo(f"Revoked {name}.")
