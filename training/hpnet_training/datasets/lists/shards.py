"""Which parquet files of a folder make up its data set, and in which splits."""

import posixpath
import re
from pathlib import Path

from hpnet.bundle.provenance import Split
from hpnet.errors import DatasetError
from hpnet_training.datasets.files.folders import Folder
from hpnet_training.datasets.lists.formats.parquet import holds_images
from hpnet_training.datasets.lists.table import Table, read_shard
from hpnet_training.datasets.notes import some
from hpnet_training.datasets.samples import SPLIT_NAMES

_ILLUSTRATIONS = 20
"""A repository's front page may show a few pictures. More than these are the data itself."""


def find_shards(root: Path, tree: Folder) -> list[str]:
    lists = (folder.place + name for folder in tree.walk() for name in folder.lists)
    files = [name for name in lists if name.lower().endswith(".parquet")]
    if not files or len(list(tree.paths())) > _ILLUSTRATIONS:
        return []
    return [name for name in files if holds_images(root / name)]


def read_shards(root: Path, names: list[str]) -> list[Table]:
    folders = (posixpath.dirname(name).split("/") for name in names)
    subsets = {"/".join(part for part in parts if _split(part) is None) for parts in folders}
    if len(subsets) > 1:
        raise DatasetError(
            f"{root} holds several data sets in parquet files: "
            f"{some(sorted(each or '.' for each in subsets))}. Give the folder of one."
        )
    tables = [read_shard(root, name, _split(name)) for name in names]
    for table in tables:
        if table.entries and not table.columns.labels and table.split != Split.TEST:
            raise DatasetError(table.unclear(root))
    return tables


def _split(name: str) -> Split | None:
    """As in `data/train-00000-of-00002.parquet`, `mnist-test.parquet` or `test/0000.parquet`."""
    words = reversed(re.findall(r"[a-z]+", name.lower()))
    return next((SPLIT_NAMES[word] for word in words if word in SPLIT_NAMES), None)
