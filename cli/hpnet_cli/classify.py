"""`hpnet classify`."""

import json
import sys
from collections.abc import Iterator
from itertools import tee
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit

from hpnet.errors import ImageError
from hpnet_cli import options

if TYPE_CHECKING:
    from hpnet.answers import Answer


def classify(
    bundle: options.BundlePath,
    paths: Annotated[list[Path], Argument(metavar="PATH...", help="Images, or folders of them.")],
    target_error: options.TargetError = None,
    max_miss: options.MaxMiss = None,
    max_wrong: options.MaxWrong = None,
    reject_rate: options.RejectRate = None,
    threshold: options.Threshold = None,
    budget: options.Budget = None,
    device: options.Device = "auto",
) -> None:
    """Classify images. Prints JSON Lines when piped, and exits 1 if an image can't be read."""
    from hpnet.predictor import Predictor

    predictor = Predictor.load(
        bundle,
        target_error=target_error,
        max_miss=max_miss,
        max_wrong=max_wrong,
        reject_rate=reject_rate,
        threshold=threshold,
        budget=budget,
        device=device,
    )
    line = _for_people if sys.stdout.isatty() else _for_programs
    names, files = tee(_files(paths))
    failed = False
    for path, result in zip(names, predictor.predict_many(files), strict=True):
        failed |= isinstance(result, ImageError)
        print(line(path, result))
    raise Exit(failed)


def _files(paths: list[Path]) -> Iterator[Path]:
    from hpnet_training.datasets.files.folders import image_files

    for path in paths:
        # A folder without images gets an error line, as a file that can't be read does.
        yield from (image_files(path) if path.is_dir() else []) or [path]


def _for_programs(path: Path, result: "Answer | ImageError") -> str:
    if isinstance(result, ImageError):
        return json.dumps({"path": str(path), "status": "error", "error": str(result)})
    return json.dumps({"path": str(path)} | result.model_dump())


def _for_people(path: Path, result: "Answer | ImageError") -> str:
    from hpnet_training.progress import printable

    if isinstance(result, ImageError):
        return printable(f"{path}  error: {result}")
    verdict = result.label if result.reason is None else f"rejected ({result.reason})"
    return printable(f"{path}  {verdict}  hardness {result.hardness:.3f}")
