"""Data sets laid out by patterns of paths, and what listing them should give."""

from dataset_files import save
from hpnet.bundle.provenance import Split
from hpnet_training.datasets.sources import list_images

TRAIN, VAL, TEST = Split.TRAIN, Split.CALIBRATION, Split.TEST
TREES = ("ash", "elm", "ash", "elm")


def build(root, *patterns, **tables):
    """Four files for each pattern, in which {i} is 0 to 3 and {tree} its class."""
    for pattern in patterns:
        for name in names(pattern):
            save(root / name, b"")
    for name, text in tables.items():
        save(root / f"{name}.csv", text.encode())
    return root


def names(pattern):
    return [pattern.format(i=i, tree=tree) for i, tree in enumerate(TREES)]


def table(header, pattern):
    return "\n".join([header, *names(pattern)])


def read(root, known=()):
    return {entry.name: (entry.label, entry.split) for entry in list_images(root, known).entries}


def expected(pattern, split=None):
    return {name: (tree, split) for name, tree in zip(names(pattern), TREES, strict=True)}
