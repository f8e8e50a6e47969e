"""Graphs and features that earlier runs computed, found again by their content."""

import hashlib
import secrets
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from hpnet.arrays import Floats
from hpnet.bundle.cache import cache_folder as folder
from hpnet.errors import TrainingError

if TYPE_CHECKING:
    from onnx import ModelProto

MOST_BYTES = 5 * 2**30
_CREATE = "CREATE TABLE IF NOT EXISTS features (image TEXT PRIMARY KEY, row BLOB)"
_KEYED_BY_FILE = 1
"""A table without this version knows icon-sized images by their pixels, as no erasure does."""


def key_of(*parts: object) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part if isinstance(part, bytes) else repr(part).encode())
    return digest.hexdigest()[:32]


@contextmanager
def _writing() -> Iterator[None]:
    try:
        yield
    except (OSError, sqlite3.OperationalError) as error:
        cause = getattr(error, "strerror", None) or error
        raise TrainingError(
            f"Can't write to {folder()}: {cause}. Set HPNET_CACHE_DIR to another folder."
        ) from None


def _file(name: str) -> Path:
    """Marks the file as used just now."""
    with _writing():
        folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        (file := folder() / name).touch(0o600)
    return file


def prune() -> None:
    """Delete the files that have gone unused for longest, until the rest fit."""
    ours = [*folder().glob(f"{'?' * 32}.onnx"), *folder().glob(f"{'?' * 32}.features")]
    with suppress(OSError):  # another run is pruning too
        total = 0
        for file in sorted(ours, key=lambda file: -file.stat().st_mtime):
            if (total := total + file.stat().st_size) > MOST_BYTES:
                file.unlink()


def forget(digests: Iterable[str]) -> None:
    """Delete the features of the files that have these SHA-256 digests, and of their variations."""
    keys = {digest[:16] for digest in digests}
    for file in folder().glob(f"{'?' * 32}.features") if keys else ():
        with suppress(sqlite3.Error), closing(sqlite3.connect(file, timeout=60)) as table:
            if table.execute("PRAGMA user_version").fetchall() == [(_KEYED_BY_FILE,)]:
                _delete(table, keys)
                continue
        with _writing():  # the rows can't be picked out, so all are computed again
            file.unlink(missing_ok=True)


def _delete(table: sqlite3.Connection, keys: set[str]) -> None:
    if rows := [row for row in table.execute("SELECT image FROM features") if row[0][:16] in keys]:
        table.execute("PRAGMA secure_delete = ON")
        with table:
            table.executemany("DELETE FROM features WHERE image = ?", rows)
        table.execute("VACUUM")  # a row that has moved between pages leaves copies


def graph(key: str, make: Callable[[], "ModelProto"]) -> "ModelProto":
    """The graph that is kept under the key. One that is missing or damaged is made again."""
    import onnx  # the learner imports this module before it has checked for the `train` extra

    file = _file(f"{key}.onnx")
    with suppress(Exception):  # the file system and protobuf each have their own
        # The operator sets are stored after the graph, so a file that was cut short lacks them.
        if (model := onnx.load_from_string(file.read_bytes())).opset_import:
            return model
    model, draft = make(), _file(f"{secrets.token_hex(16)}.onnx")
    with _writing():
        draft.write_bytes(model.SerializeToString())
        draft.replace(file)
    return model


class FeatureTable:
    """What one graph makes of each image. Another run may prune it, so no row is sure to stay."""

    def __init__(self, key: str) -> None:
        self._name = f"{key}.features"

    def add(self, rows: Mapping[str, Floats]) -> None:
        packed = [(image, row.tobytes()) for image, row in rows.items()]
        self._execute(
            lambda t: t.executemany("INSERT OR IGNORE INTO features VALUES (?, ?)", packed)
        )

    def read(self, images: Iterable[str]) -> dict[str, Floats]:
        """The rows that it has."""
        query, rows = "SELECT row FROM features WHERE image = ?", {}

        def fetch(table: sqlite3.Connection) -> None:
            for image in images:
                if found := table.execute(query, [image]).fetchone():
                    rows[image] = np.frombuffer(found[0], np.float32)

        self._execute(fetch)
        return rows

    def _execute(self, work: Callable[[sqlite3.Connection], object]) -> None:
        """A damaged file is deleted, and fills again."""
        file = _file(self._name)
        try:
            with _writing(), closing(sqlite3.connect(file, timeout=60)) as table, table:
                if not table.execute("SELECT name FROM sqlite_master").fetchall():
                    table.execute(f"PRAGMA user_version = {_KEYED_BY_FILE}")
                table.execute(_CREATE)
                work(table)
        except sqlite3.DatabaseError:
            file.unlink(missing_ok=True)
