"""Telling the user how a long job is going. All of it goes to stderr, so results can be piped."""

import sys
import time
from collections.abc import Iterable, Iterator, Sized
from datetime import timedelta
from typing import TypeVar

from rich.console import Console
from rich.progress import (
    BarColumn,
    MofNCompleteColumn,
    Progress,
    TextColumn,
    TimeRemainingColumn,
)

T = TypeVar("T")

SECONDS_BETWEEN_LINES = 30.0

# One console, so that a bar inside another is drawn below it.
_console = Console(stderr=True)


def printable(text: str) -> str:
    """Users' file and class names pass through, so a terminal must find nothing to interpret."""
    return "".join(c if c.isprintable() or c in "\n\t" else ascii(c)[1:-1] for c in text)


def say(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


def track(iterable: Iterable[T], description: str, total: int | None = None) -> Iterator[T]:
    """Yield the items under a bar with the time left, or with occasional lines in a log."""
    if total is None and isinstance(iterable, Sized):
        total = len(iterable)
    return (_bar if sys.stderr.isatty() else _lines)(iterable, description, total)


def _bar(iterable: Iterable[T], description: str, total: int | None) -> Iterator[T]:
    with Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeRemainingColumn(),
        console=_console,
        transient=True,
        redirect_stdout=False,
        refresh_per_second=4,
    ) as progress:
        yield from progress.track(iterable, total, description=description)


def _lines(iterable: Iterable[T], description: str, total: int | None) -> Iterator[T]:
    start = said = time.monotonic()
    for done, item in enumerate(iterable, 1):
        yield item
        if (now := time.monotonic()) - said < SECONDS_BETWEEN_LINES:
            continue
        said = now
        if total:
            left = timedelta(seconds=round((now - start) / done * max(total - done, 0)))
            say(f"{description}: {done:,} of {total:,}, {left} left")
        else:
            say(f"{description}: {done:,}")
