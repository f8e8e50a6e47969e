"""Which column of a list names the image, and which gives its label."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import lru_cache

from hpnet.errors import DatasetError
from hpnet_training.datasets.files.names import is_image_name, key

# Headings, the preferred first. Those of the second lists count only where the cells bear them out.
_PATH = ["path", "filepath", "imagepath", "filename", "file", "imagefile", "image"]
_OTHER_PATH = [
    *("filepaths", "filenames", "imagefilename", "imgpath", "imagename", "imgname", "fname"),
    *("imageid", "imgid", "fileid", "images", "img", "idcode", "id", "name"),
]
_LABEL = ["label", "labels", "classname", "class", "category"]
_OTHER_LABEL = [
    *("target", "diagnosis", "dx", "breed", "species", "classes", "classlabel", "labelname"),
    *("categoryname", "classid", "labelid", "categoryid"),
]
_OPTIONAL = {"group": ["group", "groupid"], "split": ["split"], "drawn as": ["drawnas"]}
_NO_LABEL = re.compile(
    r"|unnamed0|index|split|drawnas|k?fold|width|height|size|bytes|date|time|licen[cs]e|url|author"
    r"|photographer|(group|patient|subject|lesion|study|case|video|clip|session)(id)?"
)
_BOX = re.compile(r"[xy](min|max)|b?box.*")
_FLAG = re.compile(r"(?i)(?P<set>1([.,]0+)?(e\+?0+)?|true)|0([.,]0+)?(e\+?0+)?|false|")


@dataclass(frozen=True)
class Columns:
    """Positions in a row."""

    path: int
    labels: list[int]
    """One column of names, several of 0 and 1 that are named after classes, or none."""
    optional: dict[str, int]
    headed: bool
    """Whether a heading says that `labels` are labels."""
    boxes: bool
    """Whether a row is an object in an image."""

    def label_in(self, headings: Sequence[str], cells: Sequence[str], where: str) -> str:
        if len(self.labels) == 1:
            return cells[self.labels[0]]
        if len(marked := [headings[i] for i in self.labels if flag(cells[i])]) > 1:
            raise DatasetError(
                f"{where}: the image is marked as {' and '.join(marked)}. hpnet gives an image one "
                "class. Add a column 'label' that holds it."
            )
        return "".join(marked)


@lru_cache
def flag(cell: str) -> bool | None:
    """What a cell of a class's own column says, if it is 0 or 1. pandas writes True and False."""
    return bool(found["set"]) if (found := _FLAG.fullmatch(cell)) else None


def names_path(heading: str) -> bool:
    return key(heading) in _PATH + _OTHER_PATH or bool(re.search(r"(?i)[ _]id$", heading))


def names_label(heading: str) -> bool:
    return key(heading) in _LABEL + _OTHER_LABEL


def may_be_labels(heading: str, cells: Collection[str]) -> bool:
    """Classes repeat, which measurements and checksums don't."""
    few = len(set(cells)) <= max(len(cells) // 2, 10)
    return few and not _NO_LABEL.fullmatch(key(heading))


def find_columns(file: str, headings: list[str], rows: list[tuple[str, ...]]) -> Columns | None:
    """None if no column names images."""
    keys = [key(heading) for heading in headings]

    def headed(names: list[str]) -> list[int]:
        found = [keys.index(name) for name in names if name in keys]
        if found and keys.count(keys[found[0]]) > 1:
            raise DatasetError(f"{file}: two columns are named {keys[found[0]]!r}. Rename one.")
        return found

    def usable(i: int) -> bool:
        return i != path and may_be_labels(headings[i], [row[i] for row in rows])

    everywhere = range(len(headings))
    files = [i for i in everywhere if any(is_image_name(row[i]) for row in rows[:100])]
    ids = [i for i in everywhere if names_path(headings[i]) and not names_label(headings[i])]
    weak = sorted(dict.fromkeys(headed(_OTHER_PATH) + files), key=lambda i: i not in files)
    if not (paths := headed(_PATH) or weak or ids):
        return None
    path = paths[0]
    optional = {name: found[0] for name, names in _OPTIONAL.items() if (found := headed(names))}
    boxes = any(map(_BOX.fullmatch, keys))
    rest = [i for i in everywhere if i != path and not _NO_LABEL.fullmatch(keys[i])]
    flags = [i for i in rest if all(flag(row[i]) is not None for row in rows)]
    one_hot = len(flags) > 1 and flags == rest

    if plain := headed(_LABEL):
        return Columns(path, plain[:1], optional, True, boxes)
    if named := list(filter(usable, headed(_OTHER_LABEL))):
        return Columns(path, named if len(named) == 1 else [], optional, True, boxes)
    alone = len(rest) == 1 and usable(rest[0])
    return Columns(path, rest if one_hot or alone else [], optional, False, boxes)
