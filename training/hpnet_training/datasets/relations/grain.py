"""Finding which frame of a scene a resized copy was made from, where fingerprints can't.

What sets a frame apart from its scene, if only the sensor's noise, survives in its copy. Comparing
that takes the pixels, so it only finds copies among the files at hand.
"""

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy.ndimage import uniform_filter

from hpnet import images
from hpnet.inference.cores import parallel_map
from hpnet_training.datasets.contents.scan import Scan
from hpnet_training.datasets.relations.duplicates import Ids, firsts

_SIDE = 80
_MOST_SUSPECTS = 4000
"""In one scene. It bounds the memory, and keeps the time linear."""
_AVERAGED = 32
_LEAD = 0.15
"""Of the best correlation over the next, after Fisher's transform. Chance gives about 0.01."""


def copies_in_scenes(found: Scan, scenes: Ids, suspects: NDArray[np.bool_]) -> Ids:
    """Two rows: the `suspects` that copy another frame, and those frames. No scene is -1."""
    pairs = [np.zeros((2, 0), np.intp)]
    for scene in np.unique(scenes[suspects & (scenes >= 0)]):
        frames = np.flatnonzero((scenes == scene) & ~suspects)
        frames = frames[firsts(found.identity.digests[frames], found.ages[frames])]
        if len(frames):
            asked = np.flatnonzero((scenes == scene) & suspects)[:_MOST_SUSPECTS]
            pairs.append(_match(found, asked, frames))
    return np.hstack(pairs)


def of_odd_size(found: Scan, scenes: Ids) -> NDArray[np.bool_]:
    """The frames whose size is not the commonest in their scene; the larger one, on a tie."""
    areas = found.sizes.astype(np.int64).prod(axis=1)
    _, kinds, counts = np.unique([scenes, areas], axis=1, return_inverse=True, return_counts=True)
    usual = areas[firsts(scenes, -counts[kinds], -areas)]
    return np.asarray(areas != usual[np.unique(scenes, return_inverse=True)[1]])


def _match(found: Scan, suspects: Ids, frames: Ids) -> Ids:
    sample = [_detail(found, row) for row in frames[:_AVERAGED]]
    scene = np.mean(sample, axis=0) if len(sample) >= 10 else np.float32(0)

    def grain(row: int) -> NDArray[np.float32]:
        own = _detail(found, row) - scene
        return np.asarray(own / (np.linalg.norm(own) or 1), np.float32)

    asked = np.array(list(parallel_map(grain, suspects.tolist())))
    best, second = np.zeros((2, len(suspects)))
    source = np.zeros(len(suspects), np.intp)
    for row, frame in zip(frames, parallel_map(grain, frames.tolist()), strict=True):
        likeness = np.arctanh((asked @ frame).clip(0, 0.9999))
        source[likeness > best] = row
        best, second = np.maximum(best, likeness), np.maximum(second, np.minimum(best, likeness))
    return np.stack([suspects, source])[:, best - second >= _LEAD]


def _detail(found: Scan, row: int) -> NDArray[np.float32]:
    """The picture less its broad shapes, in which the lighting varies."""
    low, high = found.ranges[row].tolist()
    picture = images.picture(found.samples[row].read(), 256, (low, high) if low < high else None)
    light = np.asarray(picture.convert("F").resize((_SIDE, _SIDE), Image.Resampling.BILINEAR))
    return np.asarray(light - uniform_filter(light, 5), np.float32).ravel()
