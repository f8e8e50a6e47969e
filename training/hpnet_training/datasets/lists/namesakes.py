"""Telling files of one name apart by their folders. A data set may call every image `1.png`."""

from collections import defaultdict

from hpnet_training.datasets.files.names import composed

_Folders = tuple[str, ...]
"""From the innermost outwards."""
_ROOT = "/"


class Namesakes:
    def __init__(self, paths: list[str]) -> None:
        self._by_end: dict[_Folders, list[str]] = defaultdict(list)
        for path in paths:
            folders = (*_folders(path), _ROOT)
            for depth in range(len(folders) + 1):
                self._by_end[folders[:depth]].append(path)

    def agreeing(self, written: str) -> list[str]:
        """A list may leave folders out, or begin with those of the machine that wrote it."""
        folders = _folders(written)
        shorter = [(*folders[:depth], _ROOT) for depth in range(len(folders))]
        return [path for end in (*shorter, folders) for path in self._by_end.get(end, ())]

    def closest(self, written: str) -> list[str]:
        """Those whose path ends most like the written one."""
        folders = _folders(written)
        ends = (folders[:depth] for depth in range(len(folders), -1, -1))
        return next(filter(None, map(self._by_end.get, ends)), [])


def _folders(path: str) -> _Folders:
    return tuple(part for part in composed(path).split("/")[-2::-1] if part.strip("."))
