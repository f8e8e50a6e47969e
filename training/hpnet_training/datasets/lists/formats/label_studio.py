"""Label Studio's exports (JSON, JSON-MIN, CSV and TSV), as a list with one row for each image."""

import json
import posixpath
import re
from codecs import BOM_UTF8
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from hpnet.errors import DatasetError
from hpnet.policy.placeholders import UNKNOWN
from hpnet_training.datasets.files.names import composed, is_image_name
from hpnet_training.datasets.files.opening import open_text
from hpnet_training.datasets.lists.columns import may_be_labels, names_path
from hpnet_training.datasets.lists.detection import not_classification
from hpnet_training.datasets.lists.formats.rows import Row, Sheet, sheet_of
from hpnet_training.datasets.lists.locations import Locations
from hpnet_training.datasets.lists.namesakes import Namesakes
from hpnet_training.datasets.notes import some

_ANNOTATION, _CHOICE = "annotation_id", "choice"
_ASKED = "answer to "
"""Before the name of a question in JSON, which keeps it apart from the task's own fields."""
_OWN = {"id", _ANNOTATION, "annotator", "created_at", "updated_at", "lead_time", "agreement"}
_JSON_MARKS = [(b'"annotations"', b'"data"'), (b'"annotation_id"', b'"annotator"')]
_BOXES = re.compile(r'"(rectangle|polygon|brush|keypoint|ellipse)(labels)?"|"original_width"')
_UPLOADED = re.compile(r"^[0-9a-f]{8}-")

Record = dict[str, Any]


def is_json_export(path: Path) -> bool:
    if path.suffix.lower() != ".json":
        return False
    with path.open("rb") as file:
        start = file.read(1 << 20).removeprefix(BOM_UTF8).lstrip()
    return start.startswith(b"[") and any(a in start and b in start for a, b in _JSON_MARKS)


def is_export(sheet: Sheet) -> bool:
    return {_ANNOTATION, "annotator", "lead_time"} <= set(_headings(sheet))


def read_json(path: Path) -> Sheet:
    """As the CSV export would be, and with the annotations that were cancelled too."""
    try:
        with open_text(path) as file:
            tasks = json.load(file, object_hook=_reduced)
        return sheet_of((n, each) for n, task in enumerate(tasks, 1) for each in _flat(task))
    except (ValueError, RecursionError, LookupError, TypeError, AttributeError) as error:
        raise DatasetError(
            f"{path} is not a whole export of Label Studio ({error}). Export it again."
        ) from None


def by_image(locations: Locations, name: str, sheet: Sheet) -> Sheet:
    """Each image with the label that most of its annotations give."""
    path, headings = locations.root / name, _headings(sheet)
    annotation, rest = headings.index(_ANNOTATION), [h for h in headings if h not in _OWN]
    cells = {h: [row.cells[i] for row in sheet.rows] for i, h in enumerate(headings) if h in rest}
    files = [h for h in rest if any(is_image_name(_path_in(cell)) for cell in cells[h][:100])]
    if not (files := files or list(filter(names_path, rest))):
        raise DatasetError(f"No column of {path} names an image: {some(rest)}. Name it 'image'.")
    question = _question(path, {h: cells[h] for h in rest if h not in files})
    others = [i for i, h in enumerate(headings) if h in rest and h not in (files[0], question)]

    uploads = _Uploads(path, locations)
    first, votes = dict[str, Row](), defaultdict(list)
    for row, address, answer in zip(sheet.rows, cells[files[0]], cells[question], strict=True):
        file = uploads.find(_path_in(address))
        first.setdefault(file, row)
        if row.cells[annotation]:
            votes[file].append(_class_in(path, file, answer))
    rows = [
        Row(row.line, row.end, (file, verdict(votes[file]), *(row.cells[i] for i in others)))
        for file, row in first.items()
    ]
    own = [
        ("task " if headings[i] in ("path", "label") else "") + sheet.headings[i] for i in others
    ]
    return Sheet(["path", "label", *own], rows)


def deciding(annotations: list[Record]) -> list[Record]:
    """Those that are marked as ground truth overrule the others."""
    return [each for each in annotations if each.get("ground_truth")] or annotations


def verdict(votes: Iterable[str]) -> str:
    """Images that people skip or split over are the hard ones, so calibration must keep them."""
    if not (counts := Counter(votes)):
        return ""
    del counts[""]
    leaders = [label for label, number in counts.items() if number == max(counts.values())]
    return leaders[0] if len(leaders) == 1 else UNKNOWN


def _headings(sheet: Sheet) -> list[str]:
    return [h if h.startswith(_ASKED) else h.lower().replace(" ", "_") for h in sheet.headings]


def _reduced(fields: Record) -> Record:
    """Most of an export is of no use here, and is dropped as it is parsed."""
    if "from_name" in fields and "value" in fields:
        choices = fields["value"].get("choices", ())
        answer = choices[0] if len(choices) == 1 else json.dumps({fields["type"]: fields["value"]})
        return {} if fields["type"] == "textarea" else {fields["from_name"]: answer}
    if "result" in fields and isinstance(fields["result"], list):
        kept = {"ground_truth": True} if fields.get("ground_truth") else {}
        return kept if fields.get("was_cancelled") else kept | {"result": fields["result"]}
    if "annotations" in fields and "data" in fields:
        return {name: fields[name] for name in ("data", "annotations")}
    return fields


def _flat(task: Record) -> Iterator[Record]:
    if "annotations" not in task:  # JSON-MIN
        yield {k: json.dumps(v) if isinstance(v, dict | list) else v for k, v in task.items()}
        return
    data = {_ANNOTATION: "", **task["data"]}
    for annotation in deciding(task["annotations"]):
        answers = (pair for result in annotation.get("result", ()) for pair in result.items())
        yield data | {_ANNOTATION: "given"} | {_ASKED + name: a for name, a in answers}
    if not task["annotations"]:
        yield data


def _question(path: Path, columns: dict[str, list[str]]) -> str:
    """The column of the answers. `choice` is what Label Studio's own template calls it."""
    asked = [heading for heading in columns if heading.startswith(_ASKED)]
    options = asked or [h for h, c in columns.items() if any(c) and may_be_labels(h, c)]
    if (usual := _ASKED + _CHOICE if asked else _CHOICE) in columns:
        return usual
    if len(options) == 1:
        return options[0]
    if any(_BOXES.search(cell) for cells in columns.values() for cell in cells):
        raise not_classification(path, "Label Studio")
    if not options:
        raise DatasetError(f"No task of {path} has a choice. Label some, and export again.")
    raise DatasetError(
        f"It is not clear which answer in {path} is the label: it has "
        f"{some([repr(each.removeprefix(_ASKED)) for each in options])}. Export as CSV, "
        f"and name that column {_CHOICE!r}."
    )


def _class_in(path: Path, file: str, answer: str) -> str:
    if not answer.startswith(('{"', '[{"')):
        return answer
    if _BOXES.search(answer):
        raise not_classification(path, "Label Studio")
    raise DatasetError(
        f"{path}: the answer for {posixpath.basename(file)} is {answer[:200]}. hpnet gives an "
        "image one class, so it needs a single choice."
    )


def _path_in(address: str) -> str:
    """Of an upload, of `/data/local-files/?d=PATH`, or of a URL, which is never fetched."""
    if local := re.search(r"[?&]d=([^&]*)", address):
        return unquote(local[1])
    return unquote(address.partition("?")[0]) if re.match(r"https?:|/data/", address) else address


def _as_uploaded(path: str) -> str:
    """An upload loses the spaces and punctuation of its name."""
    return re.sub(r"[^-\w.]", "", composed(posixpath.basename(path)).replace(" ", "_"))


class _Uploads:
    """The files that an export's tasks may mean."""

    def __init__(self, export: Path, locations: Locations) -> None:
        self._export, self._root = export, locations.root
        self._files: dict[str, list[str]] = defaultdict(list)
        for file in locations.tree.paths():
            self._files[_as_uploaded(file)].append(file)
        self._namesakes = cache(lambda name: Namesakes(locations.named(name)))

    def find(self, written: str) -> str:
        name = _as_uploaded(written := written.replace("\\", "/"))
        best = self._files.get(name) or self._files.get(_UPLOADED.sub("", name), [])
        if len(best) > 1:  # an upload has a new name, and its folders say nothing
            best = self._namesakes(posixpath.basename(written)).closest(written) or best
        if len(best) > 1:
            raise DatasetError(
                f"{written!r} in {self._export} fits several files: {some(best)}. Put the export "
                "beside the files that Label Studio stores, whose names differ."
            )
        return f"{self._root}/{best[0]}" if best else written
