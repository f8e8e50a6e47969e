"""Recognising data for detection or segmentation, so that it is refused under its name."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from hpnet.errors import DatasetError

_PEEK = 256 << 10
# By suffix. Each is sought at both ends of a file, since COCO lists all its images first.
_MARKS = {
    ".json": {
        "COCO": rb'"(?:bbox|segmentation)"\s*:',
        "Create ML": rb'"coordinates"\s*:\s*\{',
        "LabelMe": rb'"shape_type"\s*:',
        "Label Studio": rb'"(?:rectangle|polygon|brush)labels"\s*:',
    },
    ".jsonl": {"Hugging Face": rb'"bbox(?:es)?"\s*:'},
    ".xml": {"Pascal VOC": rb"<bndbox>", "CVAT": rb"<(?:box|polygon) label="},
    ".txt": {"YOLO": rb"\A\d+(?: [01](?:\.\d+)?){4,}\s"},
}


def not_classification(path: Path, form: str) -> DatasetError:
    return DatasetError(
        f"{path} marks objects within images: this is {form} data for detection or segmentation. "
        "hpnet gives a whole image one class. Crop the objects into class folders, or list each "
        "image's class in a CSV that begins with the line 'path,label'."
    )


def refuse_detection(files: Iterable[Path]) -> None:
    for path in files:
        for form, mark in _MARKS.get(path.suffix.lower(), {}).items():
            if re.search(mark, _ends(path)):
                raise not_classification(path, form)


def _ends(path: Path) -> bytes:
    with path.open("rb") as file:
        start = file.read(_PEEK)
        file.seek(max(file.seek(0, os.SEEK_END) - _PEEK, 0))
        return start + b"\n" + file.read()
