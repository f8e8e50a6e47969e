"""What each of the default recipe's networks makes of held-out images."""

from collections.abc import Mapping, Sequence
from functools import cache, partial

import numpy as np
import torch

from hpnet.arrays import Floats
from hpnet.bundle.manifest import Precision
from hpnet.images.preprocess import Preprocess
from hpnet_training.bundling.records import labels_of
from hpnet_training.config import Config
from hpnet_training.datasets import Dataset, Sample
from hpnet_training.fitting.augmentation import vary_photo
from hpnet_training.heads import familiarity
from hpnet_training.heads.cascade import HeldOutVotes
from hpnet_training.heads.familiarity import GIVEN_UP, GIVEN_UP_FROM_SCRATCH, Familiarity
from hpnet_training.heads.folds import CrossVoter, Folds, Votes
from hpnet_training.heads.voters import Examples, Voter
from hpnet_training.networks import drawings
from hpnet_training.networks.backbones import Backbone, spread
from hpnet_training.networks.features import Picture, embed, originals
from hpnet_training.networks.trunks import SCRATCH, is_tiny
from hpnet_training.run import Run

_QUICK_MILLISECONDS = 10
_COMPARED_IMAGES = 400
"""A slow network runs in its other precisions on only so many, and is assumed alike on the rest."""
_VARIED = 3
"""One photo in this many also teaches the heads as a client might scale and save it."""


class Voting:
    def __init__(
        self,
        dataset: Dataset,
        classes: tuple[str, ...],
        aliases: Mapping[str, str],
        chains: Sequence[Sequence[Backbone]],
        config: Config,
        run: Run,
    ) -> None:
        backbones = list(dict.fromkeys(backbone for chain in chains for backbone in chain))
        self._dataset, self._classes, self._config, self._run = dataset, classes, config, run
        self._served: Precision = "float16" if run.onnx_device == "cuda" else "int8"
        self._folds = folds = Folds.of(dataset, backbones)
        self._labels = torch.from_numpy(labels_of(folds.samples, classes, aliases))
        self.samples = [folds.samples[row] for row in folds.held]
        self.families = folds.families[folds.held]
        self.compared = np.array(spread(len(self.samples), _COMPARED_IMAGES))
        """The held-out images on which precisions can be compared."""
        self._voter, self._votes = cache(self._fit_voter), cache(self._vote)
        self._familiarity = cache(self._fit_familiarity)
        # All at once, so that each image is decoded once. From then on they come from the cache.
        served = [backbone.only(self._served) for backbone in backbones]
        embed(served, originals(folds.samples), run, "Computing features")

    def voters(self, chain: Sequence[Backbone]) -> list[Voter]:
        return [self._voter(backbone).voter for backbone in chain]

    def held_out(
        self, chain: Sequence[Backbone], precision: Precision | None = None
    ) -> HeldOutVotes:
        """By default in the precision that this machine serves, which the heads are fitted on."""
        votes = [self._votes(each, each.served(precision or self._served)) for each in chain]
        return HeldOutVotes(
            votes=votes,
            labels=self._labels[self._folds.held],
            familiarity=self._familiarity(chain[0]),
            blend=self._config.blend or not self._config.wraps,
            always_review=np.isin(self._classes, self._config.always_review),
        )

    def features(self, backbone: Backbone, precision: Precision) -> Floats:
        """Of the held-out images."""
        pictures, served = originals(self.samples), backbone.served(self._served)
        if precision == served or self._quick(backbone):
            return self._embed(backbone, precision, pictures, "Computing features")
        features = self._embed(backbone, served, pictures, "Computing features")
        some = [pictures[row] for row in self.compared]
        features[self.compared] = self._embed(backbone, precision, some, f"Trying {precision}")
        return features

    def _quick(self, backbone: Backbone) -> bool:
        return backbone.milliseconds["float32"] < _QUICK_MILLISECONDS

    def _embed(
        self, backbone: Backbone, precision: Precision, pictures: Sequence[Picture], name: str
    ) -> Floats:
        [found] = embed([backbone.only(precision)], pictures, self._run, name)
        return found[backbone.served(precision)]

    def _vote(self, backbone: Backbone, precision: Precision) -> Votes:
        return self._voter(backbone).held_out(self.features(backbone, precision))

    def _fit_voter(self, backbone: Backbone) -> CrossVoter:
        samples = self._folds.samples
        features = [self._embed(backbone, self._served, originals(samples), "Computing features")]
        varied = [row for row, sample in enumerate(samples) if sample.digest % _VARIED == 0]
        if backbone.classifier is None and varied and not is_tiny(self._dataset):
            pictures = [_variation(samples[row], backbone.preprocess) for row in varied]
            # Where it costs little, this also teaches the heads the features of float32.
            precision: Precision = "float32" if self._quick(backbone) else self._served
            features.append(self._embed(backbone, precision, pictures, "Reading variations"))
        rows = np.array([*range(len(samples)), *varied])[: sum(map(len, features))]
        joined = torch.from_numpy(np.nan_to_num(np.concatenate(features), posinf=0, neginf=0))
        examples = Examples(joined, self._labels[rows], len(self._classes), len(samples))
        return CrossVoter(backbone, examples, rows, self._folds)

    def _fit_familiarity(self, hpnet: Backbone) -> Familiarity:
        side, real = min(self._dataset.side, 256), self._votes(hpnet, hpnet.served(self._served))
        frames = [
            Picture(f"empty-{side}-{number}", partial(drawings.empty_frame, number, side))
            for number in range(familiarity.EMPTY_FRAMES)
        ]
        empty, scenes = self._drawn(hpnet, frames, "Empty frames"), None
        if is_tiny(self._dataset):
            count = min(max(len(real.features), familiarity.EMPTY_FRAMES), familiarity.SCENES)
            drawn = [Picture(f"scene-{n}", partial(drawings.scene, n)) for n in range(count)]
            train = self._dataset.train
            drawn += [_negative(train[n], hpnet.preprocess) for n in spread(len(train), count // 4)]
            scenes = self._drawn(hpnet.only(self._served), drawn, "Drawn scenes")
        given_up = GIVEN_UP_FROM_SCRATCH if hpnet.name in SCRATCH else GIVEN_UP
        return Familiarity(real.features, real.nearest, empty, given_up, scenes)

    def _drawn(self, backbone: Backbone, pictures: Sequence[Picture], name: str) -> torch.Tensor:
        """Their features in each precision, one below the other."""
        [found] = embed([backbone], pictures, self._run, name)
        features = torch.from_numpy(np.concatenate(list(found.values())))
        return features[features.isfinite().all(dim=1)]  # FP16 is vetted on real images only


def _negative(sample: Sample, wanted: Preprocess) -> Picture:
    return Picture(f"{sample.key}-negative", lambda: drawings.negative(sample.read(), wanted))


def _variation(sample: Sample, wanted: Preprocess) -> Picture:
    def read() -> bytes:
        return vary_photo(sample.read(), [wanted], np.random.default_rng(sample.digest))

    return Picture(f"{sample.key}-varied", read)
