"""`hpnet review` and `hpnet reviewers`. All but `label-studio` work without a server."""

import shlex
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, BadParameter, Option, Typer, echo

from hpnet_cli.label_studio.command import label_studio

if TYPE_CHECKING:
    from hpnet_service.review.export import Exported
    from hpnet_service.storage.queue import Queue

review = Typer(help="Label, export, find and erase what the queue holds.", no_args_is_help=True)
review.command()(label_studio)
reviewers = Typer(help="Add, list and revoke the people who label.", no_args_is_help=True)

DataDir = Annotated[
    Path | None,
    Option(
        metavar="FOLDER", help="The server's, unless HPNET_DATABASE_URL is set.  [default: .hpnet]"
    ),
]
Name = Annotated[str, Argument(metavar="NAME", help="Recorded with each of their labels.")]
Reference = Annotated[str | None, Argument(metavar="[REFERENCE]", help="As it was sent.")]
Prefix = Annotated[
    str | None, Option(metavar="TEXT", help="In its place: every reference that begins so.")
]
Application = Annotated[
    str | None, Option(metavar="NAME", help="Only what the keys of this name sent, or `unnamed`.")
]

_NONE_FOUND = "No result has such a reference. Only queued and audited requests are stored."


@contextmanager
def _queue(data_dir: Path | None, create: bool = False) -> Iterator["Queue"]:
    from hpnet.errors import HpnetError
    from hpnet_service.settings import Settings
    from hpnet_service.storage.database import Database
    from hpnet_service.storage.engine import FILE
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


def _time(text: str) -> datetime:
    try:
        return datetime.fromisoformat(text.strip())
    except ValueError:
        raise BadParameter(
            "Give a day or a time, such as 2027-01-31 or 2027-01-31T14:00."
        ) from None


@review.command()
def export(
    out: Annotated[Path, Option(metavar="FOLDER", help="A new or empty folder.")],
    since: Annotated[
        datetime | None,
        Option(
            metavar="TIME",
            parser=_time,
            help="Calibrate only on audits from then on, such as 2027-01-31T14:00. UTC by default.",
        ),
    ] = None,
    data_dir: DataDir = None,
) -> None:
    """Write the labelled images as class folders and a CSV, with audits apart."""
    from hpnet_service.review.export import export

    with _queue(data_dir) as queue:
        done = export(queue, out, since)
    echo("\n".join(_advice(done, out)))


def _advice(done: "Exported", out: Path) -> Iterator[str]:
    """The commands run one after the other: the second calibrates what the first trained."""
    from hpnet_service.review.export import AUDITS, EARLIER, UNPLACED

    yield f"Exported to {out}:\n  Rejected images, to train on: {done.training:,}"
    if done.training:
        reviewed = f"--reviewed {shlex.quote(str(out))}"
        yield f"      hpnet train DATA {reviewed} --keep-splits-of BUNDLE --out BUNDLE2"
    yield f"  Audits, to calibrate on: {done.audits:,}"
    if done.audits:
        old, new = ("BUNDLE2", "BUNDLE3") if done.training else ("BUNDLE", "BUNDLE2")
        add = "" if done.alarm or done.earlier else " --add"
        yield f"      hpnet calibrate {old} {shlex.quote(str(out / AUDITS))}{add} --out {new}"
    if done.earlier:
        yield f"  Audits from before --since, in {out / EARLIER}: {done.earlier:,}"
    if done.unplaced:
        yield f"  Images that fit no class, in {out / UNPLACED}: {done.unplaced:,}"
    if done.audits and done.alarm and not done.earlier:
        yield (
            "The alarm has fired, so the command replaces the old calibration images. If the "
            "traffic changed, export again with --since and the time of the change."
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
            f"Audits whose image was erased: {done.erased:,}. They may have been the hard ones, so "
            "each keeps its row and counts as an error."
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


@review.command()
def find(
    reference: Reference = None,
    prefix: Prefix = None,
    application: Application = None,
    data_dir: DataDir = None,
) -> None:
    """Print the results that have a reference, as a line of JSON each."""
    from hpnet_service.review.results.search import Selection, find

    selection, after, more = Selection.parse(reference, prefix, application), "", True
    with _queue(data_dir) as queue:
        while more:
            page = find(queue, selection, after, 10_000)
            for result in page.results:
                echo(result.model_dump_json())
            after, more = page.cursor, page.more
    if not after:
        echo(_NONE_FOUND, err=True)


@review.command()
def erase(
    reference: Reference = None,
    prefix: Prefix = None,
    application: Application = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Only count what would go.")] = False,
    data_dir: DataDir = None,
) -> None:
    """Erase references, with the bytes and cached features of their images. Labels stay."""
    from hpnet_service.review.erasure.erasing import erase, preview
    from hpnet_service.review.results.search import Selection

    selection = Selection.parse(reference, prefix, application)
    with _queue(data_dir) as queue:
        gone = preview(queue, selection) if dry_run else erase(queue, selection, "admin")
    if not gone.results:
        echo(_NONE_FOUND)
        return
    echo(f"{'Would erase' if dry_run else 'Erased'}:\n  References: {gone.results:,}")
    echo(f"  Images: {gone.images:,} ({gone.bytes / 2**20:,.1f} MiB)")
    if gone.shared:
        echo(f"Other results that sent those images, and lose them too: {gone.shared:,}.")
    if gone.audits:
        echo(f"Audits among the images: {gone.audits:,}. Later certificates count them as errors.")
    if not (dry_run or gone.overwritten):
        echo("The database's files may hold remnants until you run `hpnet review compact`.")


@review.command()
def compact(data_dir: DataDir = None) -> None:
    """Write the database anew, without remnants of erasures. Nothing is queued meanwhile."""
    from hpnet_service.storage.remnants import compact

    with _queue(data_dir) as queue:
        compact(queue)
    echo("Compacted the database.")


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
