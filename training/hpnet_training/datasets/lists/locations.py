"""Finding the files that a list means, where it leaves out their folder or their suffix."""

import posixpath
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from hpnet.bundle.provenance import Split
from hpnet.errors import DatasetError
from hpnet_training.datasets.files.folders import Folder, read_tree
from hpnet_training.datasets.files.names import ANNOTATION_FOLDERS, is_image_name, key, splits_among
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
            name = posixpath.basename(path)
            for spelling in {name, _stem(name)}:
                paths[spelling].append(path)
        return dict(paths)

    def split_of(self, path: str) -> Split | None:
        """The split whose folder the file lies in."""
        return self._splits.get(f"{posixpath.dirname(path)}/")

    def named(self, path: str) -> list[str]:
        """The files in any folder that have its name, with or without their suffix."""
        return self._by_name.get(posixpath.basename(path), [])

    def find(self, table: str, entries: Sequence[Entry]) -> list[str | None]:
        """The path of each entry's file from the root, or None where there is no such file."""
        start = posixpath.dirname(table)
        written = [self._normal(posixpath.join(start, entry.name)) for entry in entries]
        options = [[path] if self._exists(path) else self._suffixed(path) for path in written]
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

    def _suffixed(self, path: str) -> list[str]:
        if is_image_name(path):
            return []
        return [each for each in self.named(path) if _stem(each) == path]

    def _anywhere(self, start: str, entries: Sequence[Entry]) -> list[list[str]]:
        options = [[p for p in self.named(e.name) if _same_end(p, e.name)] for e in entries]
        # Competitions number their training and their test images alike. Each choice of folder
        # holds for the whole list, so that a missing file is never replaced by its namesake.
        if start and any(p.startswith(f"{start}/") for paths in options for p in paths):
            options = [[p for p in paths if p.startswith(f"{start}/")] for paths in options]
        options = [[p for p in paths if not _is_annotation(p)] or paths for paths in options]
        clash = any(len(set(map(self.split_of, paths))) > 1 for paths in options)
        wanted = [Split.TRAIN if clash and e.split is None else e.split for e in entries]
        own = [
            [path for path in paths if self.split_of(path) == split]
            for paths, split in zip(options, wanted, strict=True)
        ]
        with_folder = {split for paths, split in zip(own, wanted, strict=True) if paths} - {None}
        options = [
            mine if split in with_folder else paths
            for mine, paths, split in zip(own, options, wanted, strict=True)
        ]
        return [
            [path for path in paths if f"/{entry.label}/" in f"/{path}"] or paths
            for paths, entry in zip(options, entries, strict=True)
        ]


def _stem(path: str) -> str:
    return posixpath.splitext(path)[0]


def _same_end(path: str, written: str) -> bool:
    """The list may leave folders out, or begin with those of the machine that wrote it."""
    folders = path.split("/")[-2::-1], [p for p in written.split("/")[-2::-1] if p.strip(".")]
    return all(ours == theirs for ours, theirs in zip(*folders, strict=False))


def _is_annotation(path: str) -> bool:
    return any(key(folder) in ANNOTATION_FOLDERS for folder in path.split("/")[:-1])
