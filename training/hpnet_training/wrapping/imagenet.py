"""The classes of timm's own heads, and whether a data set has those very classes."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import timm
from timm.data.imagenet_info import ImageNetInfo, infer_imagenet_subset

from hpnet.errors import ImageError
from hpnet.images import decode
from hpnet.policy.placeholders import PLACEHOLDERS
from hpnet_training.config import TIMM, Config
from hpnet_training.datasets.samples import Entry
from hpnet_training.datasets.sources import fair_listing
from hpnet_training.networks.backbones import spread
from hpnet_training.networks.trunks import own_trunk
from hpnet_training.progress import say
from hpnet_training.wrapping.descriptions import distinct

_TRIAL_IMAGES = 24


def classes_of(name: str) -> tuple[str, ...]:
    """Of a timm model's head. Empty if it has none, or timm doesn't name them."""
    try:
        own = timm.get_pretrained_cfg(name)
    except RuntimeError:  # no such model or tag, which loading it explains
        return ()
    subset = own and infer_imagenet_subset({"num_classes": own.num_classes})
    return _described(ImageNetInfo(subset)) if subset else ()


def wordnet_ids(classes: Sequence[str]) -> dict[str, str]:
    """Each class by its id, such as n01440764, if they are ImageNet's and in its order."""
    if not (subset := infer_imagenet_subset({"num_classes": len(classes)})):
        return {}
    info = ImageNetInfo(subset)
    pairs = zip(classes, _described(info), strict=True)
    alike = [ours.partition(",")[0].lower() == own.partition(",")[0].lower() for ours, own in pairs]
    ids = {info.index_to_label_name(place): name for place, name in enumerate(classes)}
    return ids if np.mean(alike) > 0.9 else {}


def with_own_head(config: Config, data: Path) -> Config:
    """A lone timm model is kept as it is, if the data has its classes and it knows the images."""
    to_train = config.recipe != "default" or config.size or config.fine_tune is not None
    if to_train or config.wraps or len(config.classifiers) != 1:
        return config
    if not (classes := classes_of(name := config.classifiers[0])):
        return config
    # Not by a short name: folders called `ant` and `bee` ask for a choice between those two.
    places = {own: place for place, own in enumerate(classes)}
    known = {own: place for own, place in places.items() if "," in own}
    known |= {alias: places[own] for alias, own in wordnet_ids(classes).items()}
    known |= {str(place): place for place in places.values()}
    entries = [entry for entry in fair_listing(data).entries if entry.label not in PLACEHOLDERS]
    labels = {entry.label for entry in entries}
    if (
        labels & set(known)
        and labels <= {*known, *places}
        and _knows(name, entries, places | known)
    ):
        say(f"The data has the classes of {name}, which keeps its head. --frozen fits a new one.")
        return replace(config, classifiers=(TIMM + name,))
    return config


def _knows(name: str, entries: Sequence[Entry], places: dict[str, int]) -> bool:
    """Classes that are numbered from 0 may be any."""
    trunk, right = own_trunk(name), []
    for entry in (entries[row] for row in spread(len(entries), _TRIAL_IMAGES)):
        try:
            [image] = decode(entry.origin.read(entry.name), [trunk.preprocess])
        except ImageError:
            continue
        right.append(trunk.apply_to(image[None].copy()).argmax() == places[entry.label])
    return 3 * sum(right) > len(right)


def _described(info: ImageNetInfo) -> tuple[str, ...]:
    return distinct(list(info.label_descriptions()))
