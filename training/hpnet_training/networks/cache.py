"""Graphs and features that earlier runs computed, found again by their content."""

import hashlib
import secrets
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import numpy as np
import onnx

from hpnet.arrays import Floats
from hpnet.errors import TrainingError
from hpnet.folders import cache_folder as folder

MOST_BYTES = 5 * 2**30
_CREATE = "CREATE TABLE IF NOT EXISTS features (image TEXT PRIMARY KEY, row BLOB)"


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


def forget(digests: Sequence[str]) -> None:
    """Delete the features of the files that have these SHA-256 digests, and of their variations."""
    for file in folder().glob(f"{'?' * 32}.features") if digests else ():
        with closing(sqlite3.connect(file, timeout=60)) as table, suppress(sqlite3.Error), table:
            rows = [(digest[:16], f"{digest[:16]}-varied") for digest in digests]
            table.execute("PRAGMA secure_delete = ON")  # or the rows stay in the file's free pages
            table.executemany("DELETE FROM features WHERE image IN (?, ?)", rows)


def graph(key: str, make: Callable[[], onnx.ModelProto]) -> onnx.ModelProto:
    """The graph that is kept under the key. One that is missing or damaged is made again."""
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
                table.execute(_CREATE)
                work(table)
        except sqlite3.DatabaseError:
            file.unlink(missing_ok=True)
