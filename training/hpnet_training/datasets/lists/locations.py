"""Finding the files that a list means, where it leaves out their folder or their suffix."""

import posixpath
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import groupby
from pathlib import Path

from hpnet.bundle.provenance import Split
from hpnet.errors import DatasetError
from hpnet_training.datasets.files.folders import Folder, read_tree
from hpnet_training.datasets.files.names import (
    ANNOTATION_FOLDERS,
    composed,
    is_image_name,
    key,
    splits_among,
)
from hpnet_training.datasets.lists.namesakes import Namesakes
from hpnet_training.datasets.notes import some
from hpnet_training.datasets.samples import Entry


class Locations:
    """The files under a root. It is walked only when something asks for more than a given path."""

    def __init__(self, root: Path) -> None:
        self.root = root

    @cached_property
    def tree(self) -> Folder:
        return read_tree(self.root)

    @cached_property
    def _splits(self) -> dict[str, Split]:
        splits: dict[str, Split] = {}
        for folder in self.tree.walk():
            named = splits_among(inner.name for inner in folder.folders)
            for inner in folder.folders:
                if (split := splits.get(folder.place, named.get(inner.name))) is not None:
                    splits[inner.place] = split
        return splits

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        paths = defaultdict(list)
        for path in self.tree.paths():
            name = composed(posixpath.basename(path))
            for spelling in {name, _stem(name)}:
                paths[spelling].append(path)
        return dict(paths)

    @cached_property
    def _by_stem(self) -> dict[str, list[str]]:
        paths = defaultdict(list)
        for path in self.tree.paths():
            paths[_stem(composed(path))].append(path)
        return dict(paths)

    def split_of(self, path: str) -> Split | None:
        """The split whose folder the file lies in."""
        return self._splits.get(f"{posixpath.dirname(path)}/")

    def named(self, path: str) -> list[str]:
        """The files in any folder that have its name, with or without their suffix."""
        return self._by_name.get(composed(posixpath.basename(path)), [])

    def find(self, table: str, entries: Sequence[Entry]) -> list[str | None]:
        """The path of each entry's file from the root, or None where there is no such file."""
        start = posixpath.dirname(table)
        written = [self._normal(posixpath.join(start, entry.name)) for entry in entries]
        options = [[path] if self._exists(path) else self._respelt(path) for path in written]
        # A list that is right about some paths means the others too, and their files are missing.
        if not any(options):
            options = self._anywhere(start, entries)
        for entry, paths in zip(entries, options, strict=True):
            if len(paths) > 1:
                raise DatasetError(
                    f"{entry.name!r} in {self.root / table} fits several files: {some(paths)}. "
                    "Write each image's whole path in the list, or move the other files away."
                )
        return [paths[0] if paths else None for paths in options]

    def _normal(self, path: str) -> str:
        return path.removeprefix(f"{self.root}/").removeprefix("./").replace("/./", "/")

    def _exists(self, path: str) -> bool:
        return posixpath.isfile(self.root / path)

    def _respelt(self, path: str) -> list[str]:
        """The files at that path but for their suffix, or for how they store their accents."""
        if not is_image_name(path := composed(path)):
            return self._by_stem.get(path, [])
        alike = [] if path.isascii() else self._by_stem.get(_stem(path), [])
        return [each for each in alike if composed(each) == path]

    def _anywhere(self, start: str, entries: Sequence[Entry]) -> list[list[str]]:
        options = self._ending_in({entry.name for entry in entries})
        # Competitions number their training and their test images alike. Each choice of folder
        # holds for the whole list, so that a missing file is never replaced by its namesake.
        if start and any(p.startswith(f"{start}/") for paths in options.values() for p in paths):
            options = {n: [p for p in ps if p.startswith(f"{start}/")] for n, ps in options.items()}
        options = {n: [p for p in ps if not _is_annotation(p)] or ps for n, ps in options.items()}
        clash = any(len(set(map(self.split_of, paths))) > 1 for paths in options.values())
        wanted = [(e.name, Split.TRAIN if clash and e.split is None else e.split) for e in entries]
        own = {
            (name, split): [path for path in options[name] if self.split_of(path) == split]
            for name, split in set(wanted)
        }
        with_folder = {split for (_, split), paths in own.items() if paths} - {None}
        return [
            _in_folder(entry.label, own[name, split] if split in with_folder else options[name])
            for entry, (name, split) in zip(entries, wanted, strict=True)
        ]

    def _ending_in(self, written: Iterable[str]) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for name, alike in groupby(sorted(written, key=posixpath.basename), posixpath.basename):
            namesakes = Namesakes(self.named(name))
            found |= {path: namesakes.agreeing(path) for path in alike}
        return found


def _in_folder(name: str, paths: list[str]) -> list[str]:
    """Or all of them, if none is."""
    folder = f"/{name}/"
    return [path for path in paths if folder in composed(f"/{path}")] or paths


def _stem(path: str) -> str:
    return posixpath.splitext(path)[0]


def _is_annotation(path: str) -> bool:
    return any(key(folder) in ANNOTATION_FOLDERS for folder in path.split("/")[:-1])
