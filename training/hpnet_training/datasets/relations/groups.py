"""Which images are related, going by a CSV's columns, by subfolders and by file names."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import takewhile
from statistics import median

import numpy as np
from numpy.typing import NDArray

from hpnet.errors import DatasetError
from hpnet.policy.promises import class_name
from hpnet_training.datasets.contents.scan import Scan, digest
from hpnet_training.datasets.notes import count, some
from hpnet_training.datasets.relations import clues
from hpnet_training.datasets.relations.clues import Kind
from hpnet_training.datasets.samples import SPLIT_NAMES, Entry

_MANY = 15
"""With fewer groups than this, a clue that might be an attribute is taken for one."""
_FEW_IMAGES = 20
_NO_VALUE = {"", "-", "?", "-1", "na", "n/a", "#n/a", "nan", "none", "null", "unknown"}


@dataclass(frozen=True)
class _Clue:
    source: str
    names: Sequence[str]
    """Each image's group, or nothing."""
    lasting: bool
    """Whether a name means the same in another data set, as `patient7` does and `clip1` doesn't."""


def find_groups(
    found: Scan, group_by: str | None, *, expected: bool = False
) -> tuple[NDArray[np.uint64], NDArray[np.bool_], list[str]]:
    """The keys for `Provenance.groups`, the files that are named as copies, and notes.

    `expected` says that the bundle's images had groups, so a column with few of them counts.
    """
    entries = found.entries
    originals, derived = _originals(entries)
    if group_by is None:
        folders = (_likely("their subfolders", entries, names) for names in _folder_names(entries))
        options = [
            _Clue("the column 'group'", [entry.group for entry in entries], lasting=True),
            _likely_column(entries, expected),
            next(filter(None, folders), None),
            _likely("the start of their names", entries, [_recording(e) for e in entries]),
            _Clue("names that mark copies", originals, lasting=False),
        ]
    else:
        options = [] if group_by.lower() == "none" else [_chosen(entries, group_by)]

    keys, notes = np.zeros(len(entries), np.uint64), []
    by_age = np.argsort(found.ages, kind="stable").tolist()
    for clue in filter(None, options):
        rows = [row for row in by_age if clue.names[row] and not keys[row]]
        # A name that may be used again is stored as the group's oldest file, which can't be.
        key_of: dict[str, int] = {}
        for row in rows:
            if (name := clue.names[row]) not in key_of:
                key_of[name] = digest(name.encode()) if clue.lasting else found.samples[row].digest
            keys[row] = key_of[name]
        if len(key_of) < len(rows):
            advice = "" if group_by else " If they aren't related, give --group-by none."
            notes.append(
                f"{count(len(rows), 'image')} form {count(len(key_of), 'group')}, going by "
                f"{clue.source}. A group stays in one split and counts once in calibration.{advice}"
            )
    return keys, np.array(derived, bool), notes


def _chosen(entries: Sequence[Entry], group_by: str) -> _Clue:
    headings = _headings(entries)
    spelt = [heading for heading in headings if heading.lower() == group_by.strip().lower()]
    if spelt:
        heading = group_by if group_by in spelt else spelt[0]
        return _Clue(f"the column {heading!r}", [e.columns.get(heading, "") for e in entries], True)
    if group_by.lower() != "folder":
        columns = f"Its other columns are {some([repr(h) for h in headings])}. " if headings else ""
        raise DatasetError(
            f"The data set has no column {group_by!r} to group by. {columns}--group-by takes a "
            "CSV's column, folder or none."
        )
    names = _folder_names(entries)[0]
    if not any(names):
        raise DatasetError(
            "--group-by folder needs a subfolder for each group, such as cat/clip3/1.jpg, and "
            "these images lie in none."
        )
    return _named("their subfolders", entries, names, across_classes=False)


def _headings(entries: Sequence[Entry]) -> list[str]:
    return list(dict.fromkeys(heading for entry in entries for heading in entry.columns))


def _likely_column(entries: Sequence[Entry], expected: bool) -> _Clue | None:
    """The most telling column, and of several such the one with the largest groups."""
    best = None
    for heading in _headings(entries):
        if (kind := clues.kind_of_heading(heading)) < Kind.BATCH:
            continue
        cells = (entry.columns.get(heading, "") for entry in entries)
        names = ["" if cell.lower() in _NO_VALUE else cell for cell in cells]
        groups, filled = len(set(names) - {""}), sum(map(bool, names))
        if kind == Kind.BATCH:
            counts = _are_groups(entries, names) or (expected and 1 < groups < filled)
        else:  # also with one image each, since more of them may come later
            counts = groups > (0 if expected else 1)
        rank = groups < filled, kind, filled - groups
        if counts and (best is None or rank > best[0]):
            best = rank, _Clue(f"the column {heading!r}", names, lasting=True)
    return best[1] if best else None


def _likely(source: str, entries: Sequence[Entry], names: Sequence[str]) -> _Clue | None:
    if not (sizes := Counter(filter(None, names))):
        return None
    kind = _kind(names)
    if kind >= Kind.RECORDING:
        return _named(source, entries, names, across_classes=False)
    # Large folders with words for names are kinds of a class, such as breeds.
    numbered = 2 * sum(any(map(str.isdigit, name)) for name in sizes) > len(sizes)
    if kind == Kind.ATTRIBUTE or not (numbered or median(sizes.values()) <= _FEW_IMAGES):
        return None
    clue = _named(source, entries, names, across_classes=len(sizes) >= _MANY or not numbered)
    return clue if _are_groups(entries, clue.names) else None


def _kind(names: Sequence[str]) -> Kind:
    return Counter(
        clues.kind_of_name(name.rpartition("/")[2]) for name in sorted(set(names)) if name
    ).most_common(1)[0][0]


def _named(
    source: str, entries: Sequence[Entry], names: Sequence[str], *, across_classes: bool
) -> _Clue:
    """Whether `clip1` in two folders is one clip. It isn't if both hold a file of one name."""
    kind = _kind(names)
    if kind == Kind.PERSON or all(sum(map(str.isdigit, name)) >= 6 for name in set(names) if name):
        return _Clue(source, names, lasting=True)
    places = [("" if across_classes else e.label, e.split) for e in entries]
    first: dict[tuple[str, str], object] = {}
    if any(
        first.setdefault((name, entry.name.rpartition("/")[2]), place) != place
        for entry, name, place in zip(entries, names, places, strict=True)
        if name
    ):
        names = [name and f"{place}{name}" for name, place in zip(names, places, strict=True)]
    return _Clue(source, names, lasting=False)


def _are_groups(entries: Sequence[Entry], names: Sequence[str]) -> bool:
    """Many, not one for each image or for each class, and not at odds with the user's splits."""
    members = [(name, entry) for name, entry in zip(names, entries, strict=True) if name]
    groups = len({name for name, _ in members})
    by_class = {(name, entry.label) for name, entry in members}
    by_split = {(name, entry.split or 0) for name, entry in members}
    classes = len({label for _, label in by_class})
    return (
        _MANY <= groups < len(members) and len(by_class) > classes and len(by_split) < 1.5 * groups
    )


def _folder_names(entries: Sequence[Entry]) -> list[list[str]]:
    """Ways to name each image's folder: down to one like `clip3`, or the outermost or innermost."""
    places = [(entry.name.rpartition("/")[0], entry.label) for entry in entries]
    below = {place: _subfolders(*place) for place in set(places)}
    # A folder that holds every image, such as images/, says nothing.
    depths = zip(*below.values(), strict=False)
    shared = len(list(takewhile(lambda names: len(set(names)) == 1, depths)))
    ways: list[dict[tuple[str, str], str]] = [{}, {}]
    kind_of = cache(clues.kind_of_name)
    for place, parts in below.items():
        kinds = [kind_of(part) for part in parts]
        if (best := max(kinds, default=Kind.UNKNOWN)) >= Kind.RECORDING:
            end = kinds.index(best) + 1
            start = end - 1 if best == Kind.PERSON else min(shared, end - 1)
            ways[0][place] = ways[1][place] = "/".join(parts[start:end])
        elif clues.is_date("/".join(parts[-3:])) or clues.is_date("/".join(parts[-2:])):
            ways[0][place] = ways[1][place] = ""
        else:
            ways[0][place] = "/".join(parts[shared : shared + 1])
            ways[1][place] = "/".join(parts[shared:])
    return [[way[place] for place in places] for way in ways]


def _subfolders(folder: str, label: str) -> list[str]:
    """Below the class's folder if there are any, since a CSV's paths may also lie above it."""
    parts = [p for p in folder.split("/") if p not in ("", ".") and p.lower() not in SPLIT_NAMES]
    at = next((i for i, part in enumerate(parts) if class_name(part) == label), len(parts))
    return parts[at + 1 :] or parts[:at]


def _stem(entry: Entry) -> str:
    name = entry.name.rpartition("/")[2]
    return name.rpartition(".")[0] or name


def _recording(entry: Entry) -> str:
    name = clues.recording_of(_stem(entry))
    return "" if name == entry.label.lower() else name


def _originals(entries: Sequence[Entry]) -> tuple[list[str], list[bool]]:
    """The group of each file that has copies named after it, and which files are those copies."""
    stems, derived = zip(*(clues.original_of(_stem(entry)) for entry in entries), strict=True)
    wanted = {stem for stem, copy in zip(stems, derived, strict=True) if copy}
    kin = defaultdict(list)
    for row, (entry, stem) in enumerate(zip(entries, stems, strict=True)):
        if stem in wanted:
            kin[entry.label, stem].append(row)
    names, classes = [""] * len(entries), Counter(entry.label for entry in entries)
    for (label, stem), rows in kin.items():
        if len(rows) > max(_FEW_IMAGES, classes[label] / 2):  # numbered, as leaf_crop_1 to 500
            continue
        reused = len({entries[row].name.rpartition("/")[2] for row in rows}) < len(rows)
        for row in rows:
            names[row] = f"{entries[row].name.rpartition('/')[0] if reused else label}/{stem}"
    return names, list(derived)
