"""Which split each family of images goes to.

A family draws a number in [0, 1) from its content and the seed. The lowest numbers calibrate, the
next validate, and the rest train. Neither border rises as a data set grows, so an image that has
been trained on never comes to calibrate.
"""

import hashlib

import numpy as np
from numpy.typing import NDArray

from hpnet.provenance import Split
from hpnet_training.datasets.duplicates import Ids, firsts, touching
from hpnet_training.datasets.scan import UNSPLIT, Scan


def calibration_wanted(target_error: float | None) -> int:
    """Enough images to expect 20 errors at the target. Fewer certify only a low coverage."""
    return max(1000, round(20 / target_error)) if target_error else 1000


def calibration_share(families: int, target_error: float | None) -> float:
    wanted = max(calibration_wanted(target_error), min(families / 10, 10_000))
    return min(0.4, wanted / families)


def validation_share(families: int) -> float:
    return min(0.15, max(0.1, 1500 / families), 10_000 / families)


def assign(
    found: Scan,
    families: Ids,
    reviewed: NDArray[np.bool_],
    earlier: NDArray[np.uint8],
    seed: int,
    target_error: float | None,
    learn_classes: bool,
) -> NDArray[np.uint8]:
    """The split of each image's family.

    `earlier` is the split that an earlier run gave each image's family, or UNSPLIT.
    """
    given = found.identity.splits
    families = np.unique(families, return_inverse=True)[1]
    splits = np.full(families.max() + 1, UNSPLIT, np.uint8)

    # From the weakest claim to the strongest.
    moved_to_train = (earlier == Split.TEST) & (given == Split.TRAIN)
    splits[families] = earlier
    splits[families[moved_to_train]] = UNSPLIT
    for split in (Split.CALIBRATION, Split.TEST):
        splits[families[given == split]] = split
    pool = np.flatnonzero(~touching(families, _set_aside(given)) & ~reviewed)
    splits[families[reviewed]] = Split.TRAIN
    if not len(pool):
        return splits[families]

    # A class's oldest image trains. Were it chosen only when the draw left the class with none,
    # it would go back to calibration once the class had grown.
    if learn_classes:
        labels = np.unique([found.samples[i].label for i in pool], return_inverse=True)[1]
        pinned = np.select([earlier[pool] == Split.TRAIN, earlier[pool] == UNSPLIT], [0, 1], 2)
        splits[families[pool[firsts(labels, pinned, found.ages[pool])]]] = Split.TRAIN

    # The oldest file speaks for its family, so that a copy added later changes nothing.
    oldest = pool[firsts(families[pool], found.ages[pool])]
    free = oldest[splits[families[oldest]] == UNSPLIT]
    # Families that val/ or test/ has claimed still count, or a new claim would raise the shares.
    count = len(np.unique(families[~_set_aside(given) & ~reviewed]))
    groups, digests = found.identity.groups[free], found.identity.digests[free]
    draws = _draws(np.where(groups != 0, groups, digests), seed)
    ranked, draws = families[free[np.argsort(draws)]], np.sort(draws)

    share = 0.0 if (given == Split.CALIBRATION).any() else calibration_share(count, target_error)
    calibrating, held = np.searchsorted(draws, [share, share + validation_share(count)]).tolist()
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


def one_each(found: Scan, pictures: Ids, families: Ids, rows: Ids) -> Ids:
    """One of `rows` for each family: the oldest file of a picture that chance picks."""
    rows = rows[firsts(pictures[rows], found.ages[rows])]
    return np.sort(rows[firsts(families[rows], _draws(found.identity.digests[rows], -1))])


def _set_aside(given: NDArray[np.uint8]) -> NDArray[np.bool_]:
    return np.isin(given, [Split.CALIBRATION, Split.TEST])


def _draws(keys: NDArray[np.uint64], seed: int) -> NDArray[np.float64]:
    """Uniform numbers that depend only on each key and the seed, by SplitMix64's mixing step."""
    mixed = keys ^ np.frombuffer(hashlib.sha256(b"%d" % seed).digest()[:8], "<u8")
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed = (mixed ^ (mixed >> np.uint64(shift))) * np.uint64(factor)
    return np.asarray((mixed >> np.uint64(11)) / 2.0**53, np.float64)
