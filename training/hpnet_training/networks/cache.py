"""Graphs and features that earlier runs computed, found again by their content."""

import hashlib
import os
import sqlite3
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
import onnx

from hpnet.arrays import Floats
from hpnet.errors import TrainingError

MOST_BYTES = 5 * 2**30


def key_of(*parts: object) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part if isinstance(part, bytes) else repr(part).encode())
    return digest.hexdigest()[:32]


def folder() -> Path:
    home = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "hpnet"
    return Path(os.environ.get("HPNET_CACHE_DIR") or home).expanduser()


def _file(name: str) -> Path:
    """Marks the file as used just now."""
    try:
        folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        (file := folder() / name).touch(0o600)
    except OSError as error:
        raise TrainingError(
            f"Can't write to {folder()}: {error.strerror}. Set HPNET_CACHE_DIR to another folder."
        ) from None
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
            table.executemany("DELETE FROM features WHERE image IN (?, ?)", rows)


def graph(key: str, make: Callable[[], onnx.ModelProto]) -> onnx.ModelProto:
    if data := (file := _file(f"{key}.onnx")).read_bytes():
        return onnx.load_from_string(data)
    model, draft = make(), _file(f"{key_of(key, os.getpid())}.onnx")
    draft.write_bytes(model.SerializeToString())
    draft.replace(file)
    return model


class FeatureTable:
    """What one graph makes of each image that it has seen."""

    def __init__(self, key: str) -> None:
        self._file = _file(f"{key}.features")

    def missing(self, images: Iterable[str]) -> set[str]:
        with self._open() as table:
            return set(images) - {image for (image,) in table.execute("SELECT image FROM features")}

    def add(self, rows: Iterable[tuple[str, Floats]]) -> None:
        packed = [(image, row.astype(np.float32).tobytes()) for image, row in rows]
        with self._open() as table, table:
            table.executemany("INSERT OR IGNORE INTO features VALUES (?, ?)", packed)

    def read(self, images: Sequence[str]) -> Floats:
        query = "SELECT row FROM features WHERE image = ?"
        with self._open() as table:
            rows = (table.execute(query, [image]).fetchone()[0] for image in images)
            return np.stack([np.frombuffer(row, np.float32) for row in rows])

    def _open(self) -> closing[sqlite3.Connection]:
        table = sqlite3.connect(self._file, timeout=60)
        table.execute("CREATE TABLE IF NOT EXISTS features (image TEXT PRIMARY KEY, row BLOB)")
        return closing(table)
