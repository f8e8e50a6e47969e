"""Telling the user how a long job is going. It goes to stderr, so results can be piped."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sized
from datetime import timedelta
from importlib import import_module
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
    # A notebook shows stderr in the colours of a failure.
    print(printable(text), file=sys.stdout if _console.is_jupyter else sys.stderr, flush=True)


def track(iterable: Iterable[T], description: str, total: int | None = None) -> Iterator[T]:
    """Yield the items under a bar with the time left, or with occasional lines in a log."""
    if total is None and isinstance(iterable, Sized):
        total = len(iterable)
    if _console.is_jupyter:
        return _cell(iterable, description, total)
    if sys.stderr.isatty():
        return _bar(iterable, description, total)
    return _lines(iterable, description, total, say, SECONDS_BETWEEN_LINES)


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


def _cell(iterable: Iterable[T], description: str, total: int | None) -> Iterator[T]:
    """One line that is rewritten. Rich's bar would need ipywidgets, which many notebooks lack."""
    display = import_module("IPython.display")
    line = display.DisplayHandle()
    line.display(display.Pretty(printable(description)))

    def show(text: str) -> None:
        line.update(display.Pretty(printable(text)))

    yield from _lines(iterable, description, total, show, 0.5)
    show(f"{description}: done")


def _lines(
    iterable: Iterable[T],
    description: str,
    total: int | None,
    show: Callable[[str], None],
    seconds: float,
) -> Iterator[T]:
    start = said = time.monotonic()
    for done, item in enumerate(iterable, 1):
        yield item
        if (now := time.monotonic()) - said < seconds:
            continue
        said = now
        if total:
            left = timedelta(seconds=round((now - start) / done * max(total - done, 0)))
            show(f"{description}: {done:,} of {total:,}, {left} left")
        else:
            show(f"{description}: {done:,}")
