"""Which split each family of images goes to.

A family draws a number in [0, 1) from its content and the seed. The lowest numbers calibrate, the
next validate, and the rest train. Neither border rises as a data set grows, so an image that has
been trained on never comes to calibrate.
"""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from hpnet.bundle.provenance import Split
from hpnet.certificate import images_needed, images_wanted
from hpnet.policy.placeholders import PLACEHOLDERS
from hpnet.policy.promises import Promise
from hpnet_training.datasets.contents.scan import UNSPLIT
from hpnet_training.datasets.notes import count
from hpnet_training.datasets.relations.duplicates import Ids, firsts, touching
from hpnet_training.datasets.relations.survey import Survey, draws

_USUAL_CALIBRATION = 1000
_MOST_CALIBRATING = 0.4


def calibration_share(labels: Counter[str], promises: Sequence[Promise]) -> float:
    """`labels` counts the families. A rare class raises the share of all, so it stays fair."""
    families = labels.total()
    usual = max(_USUAL_CALIBRATION, min(families / 10, 10_000)) / families
    wanted = (images_wanted(p.rate) / (labels[p.label] or families) for p in promises)
    return min(_MOST_CALIBRATING, max([usual, *wanted]))


def validation_share(families: int) -> float:
    return min(0.15, max(0.1, 1500 / families), 10_000 / families)


def assign(
    own: Survey, seed: int, promises: Sequence[Promise], learn_classes: bool
) -> NDArray[np.uint8]:
    """The split of each image's family."""
    found, earlier, given = own.found, own.earlier, own.found.identity.splits
    families = np.unique(own.families, return_inverse=True)[1]
    splits = np.full(families.max() + 1, UNSPLIT, np.uint8)

    # From the weakest claim to the strongest.
    moved_to_train = (earlier == Split.TEST) & (given == Split.TRAIN)
    splits[families] = earlier
    splits[families[moved_to_train]] = UNSPLIT
    for split in (Split.CALIBRATION, Split.TEST):
        splits[families[given == split]] = split
    pool = np.flatnonzero(~touching(families, _set_aside(given)))
    if not len(pool):
        return splits[families]

    # A class's oldest image trains. Were it chosen only when the draw left the class with none,
    # it would go back to calibration once the class had grown.
    if learn_classes:
        named = pool[[found.samples[i].label not in PLACEHOLDERS for i in pool]]
        labels = np.unique([found.samples[i].label for i in named], return_inverse=True)[1]
        pinned = np.select([earlier[named] == Split.TRAIN, earlier[named] == UNSPLIT], [0, 1], 2)
        splits[families[named[firsts(labels, pinned, found.ages[named])]]] = Split.TRAIN

    # The oldest file speaks for its family, so that a copy added later changes nothing.
    oldest = pool[firsts(families[pool], found.ages[pool])]
    free = oldest[splits[families[oldest]] == UNSPLIT]
    # Families that val/ or test/ has claimed still count, or a new claim would raise the shares.
    counted = np.flatnonzero(~_set_aside(given))
    counted = counted[firsts(families[counted], found.ages[counted])]
    size, sizes = len(counted), Counter(found.samples[i].label for i in counted)
    groups, digests = found.identity.groups[free], found.identity.digests[free]
    drawn = draws(np.where(groups != 0, groups, digests), seed)
    ranked, drawn = families[free[np.argsort(drawn)]], np.sort(drawn)

    share = 0.0 if (given == Split.CALIBRATION).any() else calibration_share(sizes, promises)
    calibrating, held = np.searchsorted(drawn, [share, share + validation_share(size)]).tolist()
    if not (splits == Split.CALIBRATION).any():
        calibrating = max(calibrating, 1)
    if not (splits == Split.VALIDATION).any():
        calibrating = min(calibrating, max(len(ranked) - 1, 1))
        held = max(held, calibrating + 1)
    splits[ranked] = Split.TRAIN
    splits[ranked[:held]] = Split.VALIDATION
    splits[ranked[:calibrating]] = Split.CALIBRATION
    return splits[families]


def usable(given: NDArray[np.uint8], splits: NDArray[np.uint8], families: Ids) -> NDArray[np.bool_]:
    """False for the images that keep a family out of two splits by being left out.

    No image enters or leaves the user's val/ and test/.
    """
    aside = _set_aside(given)
    free_to_move = ~aside & ((splits == Split.TRAIN) | ~touching(families, aside))
    return np.asarray((given == splits) | free_to_move)


def about_calibration(
    labels: Sequence[str], promises: Sequence[Promise], from_val: bool
) -> Iterator[str]:
    """`labels` are those of the calibration images."""

    def remedy(wanted: int, of: str = "") -> str:
        if from_val:
            return "Add images to the val split, or merge it into train so that more are drawn."
        images = round(wanted / _MOST_CALIBRATING)
        return f"A data set of {images:,} distinct images{of} gives that many."

    if not promises and not labels:
        wanted = _USUAL_CALIBRATION
        yield f"No image is left to calibrate on. About {wanted:,} are needed. {remedy(wanted)}"
    for _, label, rate in promises:
        needed, wanted = images_needed(rate), images_wanted(rate)
        images, of = (labels.count(label), f' of "{label}"') if label else (len(labels), "")
        have = count(images, "calibration image") + of
        target = f"{'a rate' if label else 'a target error'} of {100 * rate:g}%"
        advice = f"and typically {wanted:,} or more. {remedy(wanted, of)}"
        if images < needed:
            yield (
                f"Too few images: {have} can't certify {target}. That needs {needed:,} even if all "
                f"are accepted and none is wrong, {advice}"
            )
        elif images < min(0.8 * wanted, 5 * needed):
            yield (
                f"With {have}, only a strong model certifies {target} at a high coverage. It needs "
                f"{needed:,} at the least, {advice}"
            )


def _set_aside(given: NDArray[np.uint8]) -> NDArray[np.bool_]:
    return np.isin(given, [Split.CALIBRATION, Split.TEST])
