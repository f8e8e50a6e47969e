"""What `hpnet classify` makes of its answers: lines, a table, and images sorted into folders."""

import filecmp
import hashlib
import json
import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path

from hpnet.answers import Answer
from hpnet.errors import HpnetError, ImageError
from hpnet.exports.folders import folder_names
from hpnet.exports.spreadsheet import write_csv
from hpnet_training.progress import printable

Result = Answer | ImageError

REJECTED = "rejected"
_COLUMNS = (
    *("path", "status", "label", "confidence", "hardness", "threshold", "reason", "route"),
    *("model", "id", "review", "error"),
)


def for_programs(path: Path, result: Result) -> str:
    return json.dumps(_fields(path, result))


def for_people(path: Path, result: Result) -> str:
    if isinstance(result, ImageError):
        return printable(f"{path}  error: {result}")
    verdict = result.label if result.reason is None else f"rejected ({result.reason})"
    return printable(f"{path}  {verdict}  hardness {result.hardness:.3f}")


def write_table(table: Path, results: Iterable[tuple[Path, Result]]) -> None:
    """It replaces only an earlier table of results, and never, say, the user's labels.csv."""
    if table.is_file():
        with table.open(encoding="utf-8-sig", errors="replace") as file:
            if file.readline(1000).replace('"', "").strip() not in ("", ",".join(_COLUMNS)):
                raise HpnetError(f"{table} exists and holds something else. Choose another --csv.")
    table.parent.mkdir(parents=True, exist_ok=True)
    records = (_fields(*each) for each in results)
    rows = (["" if r.get(c) is None else str(r[c]) for c in _COLUMNS] for r in records)
    write_csv(table, _COLUMNS, rows)


def _fields(path: Path, result: Result) -> dict[str, object]:
    if isinstance(result, ImageError):
        return {"path": str(path), "status": "error", "error": str(result)}
    return {"path": str(path)} | result.model_dump()


class Sorter:
    """Copies each image to its class's folder. It moves and replaces nothing."""

    def __init__(self, root: Path, classes: Sequence[str]) -> None:
        root.mkdir(parents=True, exist_ok=True)
        self._root, self._folders = root, folder_names(classes, [REJECTED])

    def place(self, image: Path, label: str | None) -> None:
        if label is not None and label not in self._folders:  # the server has changed its model
            self._folders = folder_names([*self._folders, label], [REJECTED]) | self._folders
        folder = self._root / (REJECTED if label is None else self._folders[label])
        folder.mkdir(exist_ok=True)
        if not _added(image, folder / image.name):
            mark = hashlib.sha256(image.read_bytes()).hexdigest()[:8]
            if not _added(image, other := folder / f"{image.stem}-{mark}{image.suffix}"):
                raise HpnetError(f"{other} is in the way of {image}. Sort into a new folder.")


def _added(image: Path, target: Path) -> bool:
    """Whether the image is there now, which it isn't if another file has that name."""
    try:
        with image.open("rb") as source, target.open("xb") as copy:
            shutil.copyfileobj(source, copy)
    except FileExistsError:
        return target.is_file() and filecmp.cmp(image, target, shallow=False)
    shutil.copystat(image, target)
    return True
