"""Finding which frame of a scene a resized copy was made from, where fingerprints can't.

What sets a frame apart from its scene, if only the sensor's noise, survives in its copy. Comparing
that takes the pixels, so it only finds copies among the files at hand.
"""

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy.ndimage import uniform_filter

from hpnet import images
from hpnet.bundle.provenance import Provenance
from hpnet.inference.cores import parallel_map
from hpnet_training.datasets.contents.scan import Scan
from hpnet_training.datasets.relations.duplicates import Ids, firsts, join, scenes_of, settle

_SIDE = 80
_MOST_SUSPECTS = 4000
"""In one scene. It bounds the memory, and keeps the time linear."""
_AVERAGED = 32
_LEAD = 0.15
"""Of the best correlation over the next, after Fisher's transform. Chance gives about 0.01."""


def settle_with_copies(found: Scan, rows: Provenance, alike: Ids, own: int) -> tuple[Ids, Ids]:
    """Pictures and families among `rows`, which begin with `found`, with copied frames joined.

    A frame among the first `own` may be a copy if it has an odd size, and a reviewed one always.
    """
    pictures, families = settle(rows, alike)
    scenes = scenes_of(rows, alike)[: len(found.samples)]
    suspects = np.ones(len(scenes), bool)
    suspects[:own] = _of_odd_size(found.sizes[:own], scenes[:own])
    for scene in np.unique(scenes[suspects & (scenes >= 0)]):
        frames = np.flatnonzero((scenes == scene) & ~suspects)
        frames = frames[firsts(found.identity.digests[frames], found.ages[frames])]
        if len(frames):
            asked = np.flatnonzero((scenes == scene) & suspects)[:_MOST_SUSPECTS]
            copies = _match(found, asked, frames)
            pictures, families = join(pictures, *copies), join(families, *copies)
    return pictures, families


def _of_odd_size(sizes: NDArray[np.uint32], scenes: Ids) -> NDArray[np.bool_]:
    """The frames whose size is not the commonest in their scene; the larger one, on a tie."""
    areas = sizes.astype(np.int64).prod(axis=1)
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
