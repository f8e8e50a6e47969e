"""Parquet files as Hugging Face writes them: with the images inside, or as a list of files."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Any

from hpnet.errors import DatasetError, need_extra
from hpnet_training.datasets.files.opening import once, scratch_folder
from hpnet_training.datasets.lists.columns import names_label
from hpnet_training.datasets.lists.detection import not_classification
from hpnet_training.datasets.lists.formats.rows import NotAList, Sheet, sheet_of
from hpnet_training.progress import track

_ROWS_AT_ONCE = 64
_BINARY = ("BYTE_ARRAY", "NONE")


@dataclass(frozen=True, eq=False)
class Embedded:
    """A file's images, copied end to end: parquet can't give one row without its neighbours."""

    path: Path
    spans: dict[str, tuple[int, int]]

    def read(self, name: str) -> bytes:
        start, size = self.spans[name]
        with self.path.open("rb") as file:
            file.seek(start)
            return file.read(size)

    def age(self, name: str) -> int:
        return self.spans[name][0]


def holds_images(path: Path) -> bool:
    with _opened(path) as file:
        return _image_column(file) is not None


def read_list(path: Path) -> Sheet:
    with _opened(path) as file:
        if _image_column(file):
            raise NotAList(f"{path} holds its images itself.")
        return sheet_of(_records(path, file))


@once
def read_embedded(path: Path, name: str) -> tuple[Sheet, Embedded]:
    """An image is called `NAME:ROW`, followed by its own file name, which may show its group."""
    origin = Embedded(scratch_folder() / "images", {})
    with _opened(path) as file, origin.path.open("wb") as copy:
        column = _image_column(file)

        def copied(row: int, record: dict[str, Any]) -> tuple[int, dict[str, Any]]:
            image = record.pop(column)
            image = image if isinstance(image, dict) else {"bytes": image}
            own = PureWindowsPath(image.get("path") or "").name
            if own and image["bytes"] is None:
                raise DatasetError(
                    f"{path} has only the path of {own}, not the image. Give the images' folder."
                )
            called = f"{name}:{row}/{own}".rstrip("/")
            origin.spans[called] = copy.tell(), copy.write(image["bytes"] or b"")
            return row, record | {"path": called}

        records = track(_records(path, file), f"Reading {name}", file.metadata.num_rows)
        return sheet_of(copied(*each) for each in records), origin


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    need_extra("parquet", ["pyarrow"], f"Reading {path}", DatasetError)
    import pyarrow.parquet

    try:
        with pyarrow.parquet.ParquetFile(path, buffer_size=1 << 20, pre_buffer=False) as file:
            yield file
    except (pyarrow.ArrowException, OSError, json.JSONDecodeError) as error:
        raise DatasetError(
            f"{path} can't be read as parquet ({error}). Download it again; in a clone, run "
            "`git lfs pull`."
        ) from None


def _image_column(file: Any) -> Any:
    """The first that holds bytes. A mask comes after its image."""
    leaves = (file.schema.column(number) for number in range(len(file.schema)))
    binary = [c.path for c in leaves if (c.physical_type, c.logical_type.type) == _BINARY]
    names = (each.removesuffix(".bytes") for each in binary)
    return next((name for name in names if name in file.schema_arrow.names), None)


def _records(path: Path, file: Any) -> Iterator[tuple[int, dict[str, Any]]]:
    """With names in place of a ClassLabel's numbers, of which -1 means no label."""
    schema = file.schema_arrow
    described = json.loads((schema.metadata or {}).get(b"huggingface", "{}"))
    features = described.get("info", {}).get("features", {}).items()
    classes = {c: dict(enumerate(f["names"])) for c, f in features if "names" in f}
    labels = list(filter(names_label, schema.names)) or list(classes)
    if not labels and "bbox" in schema.to_string():
        raise not_classification(path, "Hugging Face")
    batches = file.iter_batches(_ROWS_AT_ONCE, use_threads=False)
    for row, record in enumerate(each for batch in batches for each in batch.to_pylist()):
        record |= {c: names.get(record[c]) for c, names in classes.items() if c in record}
        if len(labels) == 1:
            record["label"] = record.pop(labels[0], None)
        if isinstance(record.get("label"), list):
            raise DatasetError(f"{path} gives an image a list of labels. hpnet gives it one class.")
        yield row, record
