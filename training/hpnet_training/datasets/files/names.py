"""What the name of a folder, a file or a column says about it."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable

from hpnet.bundle.provenance import Split
from hpnet_training.datasets.samples import SPLIT_NAMES

IMAGE_FOLDERS = {"images", "imgs", "jpegimages", "data", "dataset"}
ANNOTATION_FOLDERS = {
    *("labels", "masks", "mask", "annotations", "annotation", "groundtruth", "gt"),
    *("segmentations", "segmentationclass", "segmentationobject"),
}
_FILLER = "(?:data|sets?|splits?|images?|imgs?|photos|files|folder|dir|labels?|list|v?[0-9])*"
_SPLIT = re.compile(f"{_FILLER}({'|'.join(SPLIT_NAMES)}){_FILLER}")
_IMAGE_NAME = re.compile(r"(?i).\.(jpe?g|jfif|png|gif|bmp|tiff?|webp|hei[cf]|avif|p[bgp]m)$")


def key(name: str) -> str:
    """Without case, spaces or punctuation."""
    return re.sub(r"[\W_]", "", name.lower())


def composed(path: str) -> str:
    """macOS stores accents as separate characters, and a list may not."""
    return unicodedata.normalize("NFC", path)


def is_image_name(text: str) -> bool:
    return bool(_IMAGE_NAME.search(text))


def split_named(name: str) -> Split | None:
    """`Training`, `test_set` and `val2017` name a split. `freight_train` and `test_tube` don't."""
    return SPLIT_NAMES[found[1]] if (found := _SPLIT.fullmatch(key(name))) else None


def splits_among(names: Iterable[str]) -> dict[str, Split]:
    """Also those that differ only in the split, such as `seg_train` beside `seg_test`."""
    splits = {}
    alike: dict[tuple[str, ...], dict[str, Split]] = defaultdict(dict)
    for name in names:
        if (split := split_named(name)) is not None:
            splits[name] = split
        words = [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+", name)]
        if len(named := [word for word in words if word in SPLIT_NAMES]) == 1:
            alike[tuple(w for w in words if w not in named)][name] = SPLIT_NAMES[named[0]]
    for siblings in alike.values():
        if len(set(siblings.values())) > 1:
            splits |= siblings
    return splits
