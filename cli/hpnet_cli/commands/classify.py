"""`hpnet classify`."""

import re
import sys
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from hpnet.errors import HpnetError, ImageError
from hpnet_cli import options


@options.with_policy(threshold=True)
def classify(
    model: Annotated[str, Argument(metavar="BUNDLE|URL", help="A bundle, or a server's URL.")],
    paths: Annotated[list[Path], Argument(metavar="PATH...", help="Images, or folders of them.")],
    csv: Annotated[Path | None, Option(metavar="FILE", help="Also write a table.")] = None,
    sort_into: Annotated[
        Path | None, Option(metavar="FOLDER", help="Copy each image to its class's folder.")
    ] = None,
    token: Annotated[
        str | None, Option(envvar="HPNET_TOKEN", metavar="KEY", help="The server's API key.")
    ] = None,
    *,
    policy: options.Policy,
    device: options.Device = "auto",
) -> None:
    """Classify images. Prints JSON Lines when piped, and exits 1 if an image can't be read."""
    from hpnet_cli import results

    files, failed = _files(paths, sort_into), False
    line = results.for_people if sys.stdout.isatty() else results.for_programs

    def answered() -> Iterator[tuple[Path, results.Result]]:
        nonlocal failed
        sorter = results.Sorter(sort_into, classes) if sort_into else None
        for path, result in zip(files, answers, strict=True):
            print(line(path, result))
            if isinstance(result, ImageError):
                failed = True
            elif sorter:
                sorter.place(path, result.label)
            yield path, result

    with ExitStack() as stack:
        if re.match(r"(?i)https?://", model):
            from hpnet.client import Client

            if given := [name for name, value in policy.items() if value]:
                flag = given[0].replace("_", "-")
                raise HpnetError(f"A server decides by its own policy. Leave --{flag} out.")
            client = stack.enter_context(Client(model, token))
            classes = tuple(client.model().classes)
            answers = client.predict_many(files, references=map(_reference, files))
        else:
            from hpnet.predictor import Predictor

            predictor = Predictor.load(model, **policy, device=device)
            classes, answers = predictor.classes, predictor.predict_many(files)
        try:
            if csv:
                results.write_table(csv, answered())
            else:
                deque(answered(), maxlen=0)
        except BrokenPipeError:  # as after `| head`, which typer handles
            raise
        except OSError as error:
            raise HpnetError(f"Can't write {error.filename or 'all'}: {error.strerror}.") from None
    raise Exit(failed)


def _files(paths: list[Path], output: Path | None) -> list[Path]:
    """Without what an earlier run has sorted into a folder below one of `paths`."""
    from hpnet_training.datasets.files.folders import image_files

    files = []
    for path in paths:
        found = image_files(path) if path.is_dir() else []
        if output and path.resolve() in output.resolve().parents:
            sorted_before = path / output.resolve().relative_to(path.resolve())
            found = [file for file in found if not file.is_relative_to(sorted_before)]
        # A folder without images gets an error line, as a file that can't be read does.
        files += found or [path]
    return files


def _reference(path: Path) -> str:
    from hpnet.schemas import MAX_REFERENCE
    from hpnet_training.progress import printable

    return printable(str(path)).translate({9: r"\t", 10: r"\n"})[-MAX_REFERENCE:]
