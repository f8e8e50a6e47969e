"""Training images as batches, with memory that doesn't grow with their number."""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from hpnet.arrays import Ints
from hpnet.images import Pixels, decode
from hpnet.images.preprocess import Preprocess
from hpnet.inference.cores import parallel_map
from hpnet_training.datasets import Sample
from hpnet_training.fitting.augmentation import shift, vary_photo
from hpnet_training.networks.trunks import TINY
from hpnet_training.progress import track
from hpnet_training.run import Run


class Batch(NamedTuple):
    views: list[Tensor]
    """The images as each network wants them."""
    labels: Tensor


class Images:
    """Photos are decoded whenever they are needed; tiny images once, into a mapped file."""

    def __init__(
        self,
        samples: Sequence[Sample],
        labels: Ints,
        wanted: Sequence[Preprocess],
        run: Run,
        paper: bool = False,
    ) -> None:
        """With `paper`, photos are cropped and mirrored as in the paper."""
        self._paper = paper
        self.samples, self.labels, self.wanted, self.run = samples, labels, wanted, run
        tiny = all(each.height * each.width <= TINY**2 for each in wanted)
        self._decoded = self._decode_all() if tiny else None

    def __len__(self) -> int:
        return len(self.samples)

    def batches(self, plan: Iterable[tuple[Ints, int | None]]) -> Iterator[Batch]:
        """A batch for each array of rows, augmented by its seed if it has one."""
        for rows, views in parallel_map(self._load, plan):
            *pixels, labels = (
                torch.from_numpy(each).to(self.run.device) for each in [*views, self.labels[rows]]
            )
            yield Batch(pixels, labels)

    def _load(self, job: tuple[Ints, int | None]) -> tuple[Ints, list[Pixels]]:
        rows, seed = job
        if self._decoded is not None:
            views = [np.array(pixels[rows]) for pixels in self._decoded]
            if seed is not None:
                views = [shift(each, np.random.default_rng(seed)) for each in views]
            return rows, views
        files: Iterator[bytes] = (self.samples[row].read() for row in rows)
        if seed is not None:
            random = np.random.default_rng(seed)
            files = (vary_photo(data, self.wanted, random, paper=self._paper) for data in files)
        decoded = [decode(data, self.wanted) for data in files]
        return rows, [np.stack(each) for each in zip(*decoded, strict=True)]

    def _decode_all(self) -> list[Pixels]:
        self.run.work.mkdir(parents=True, exist_ok=True)  # the system's temporary folder may be RAM
        stores: dict[Preprocess, Pixels] = {}
        for each in set(self.wanted):
            with tempfile.TemporaryFile(dir=self.run.work) as file:
                stores[each] = np.memmap(file, np.uint8, "w+", shape=(len(self), *each.shape))
        for row, sample in enumerate(track(self.samples, "Decoding")):
            for each, pixels in zip(self.wanted, decode(sample.read(), self.wanted), strict=True):
                stores[each][row] = pixels
        return [stores[each] for each in self.wanted]
