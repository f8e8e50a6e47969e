"""The folders of an export. Its table has each class's true name."""

from collections.abc import Iterable

from hpnet.exports import folders

AUDITS = "audits"
UNPLACED = "none-of-these"


def folder_names(labels: Iterable[str]) -> dict[str, str]:
    return folders.folder_names(labels, (AUDITS, UNPLACED))
