"""The way of an image through the networks: HP-Net, threshold, chooser, classifier, second look."""

import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hpnet.answers import Guess, Reason
from hpnet.arrays import Floats, Ints
from hpnet.bundle.manifest import Manifest, Precision
from hpnet.images import Decoded, Pixels, decode
from hpnet.inference.decision import Decision, finite, first_look, record, second_look
from hpnet.inference.runtime import Device, Graph, Tensors
from hpnet.policy import routing
from hpnet.policy.records import Records
from hpnet.policy.resolving import Policy, rejects

TOP = 5
_MILLISECONDS_A_THREAD = 1.5
_MOST_THREADS = 4
"""Waking more threads for one image costs what they save."""

Views = tuple[Pixels, ...] | Decoded
"""One image, as each network wants it."""
Observer = Callable[[str, Sequence[int], float], None]
"""Is told each stage's name, which of the images it ran on, and its seconds."""


class Networks:
    """A manifest's graphs in one precision on one device. Safe to call from several threads."""

    def __init__(
        self,
        manifest: Manifest,
        read: Callable[[str], bytes],
        precision: Precision,
        device: Device = "cpu",
        threads: int = 1,
    ) -> None:
        self.manifest, self.precision, self.device = manifest, precision, device
        stages = manifest.stages
        self._graphs = [Graph(read(s.files[precision]), device, threads, precision) for s in stages]
        self._read, self._wide = read, self._graphs
        self.batches = self._graphs[0].batches
        self._wanted = list(dict.fromkeys(s.preprocess for s in stages if s.preprocess))
        self._view = [self._wanted.index(s.preprocess) if s.preprocess else None for s in stages]
        self._costs = manifest.costs
        self._always_review = np.isin(manifest.classes, manifest.always_review)
        # On a CPU, a batch saves overhead and reading the weights again; a few images get all that.
        each = sum(stage.milliseconds for stage in stages)
        self.batch_size = self.batches[-1] if self.batches else int(np.clip(100 / each, 1, 64))

    def widen(self, cores: int) -> None:
        """Open the slower graphs once more, on several threads, for `decide(alone=True)`.

        One client that sends photos in turn gets 129 answers a second for 95, on two cores, at the
        price of 150 MB. Those threads don't survive a fork.
        """
        wide = list(self._graphs)
        for index, stage in enumerate(self.manifest.stages):
            threads = min(cores, _MOST_THREADS, round(stage.milliseconds / _MILLISECONDS_A_THREAD))
            if threads > 1 and not self.batches:
                wide[index] = Graph(self._read(stage.files[self.precision]), self.device, threads)
        self._wide = wide

    def decode(self, data: bytes) -> Views:
        # A GPU must not wait for a resize, so there the decoding threads do them all.
        return (decode if self.batches else Decoded)(data, self._wanted)

    def decide(
        self,
        images: Sequence[Views],
        policy: Policy,
        observe: Observer | None = None,
        alone: bool = False,
    ) -> list[Decision]:
        """Decide each image, running only the networks that its decision needs.

        `alone` says that nothing else wants the cores.
        """
        if not images:
            return []
        seen = self._run(0, images, None, observe, alone)
        gate, unfamiliar, shortfall = first_look(seen)
        routes = routing.start(shortfall, self._costs, policy.price)
        routes[rejects(gate, policy.threshold)] = -1
        decisions: dict[int, Decision] = {}
        for route in range(-1, len(self._costs)):
            if not len(rows := np.flatnonzero(routes == route)):
                continue
            name, hardness = None, gate[rows]
            reasons: list[Reason]
            if route < 0:
                chances = seen["hints"][rows] if "hints" in seen else np.zeros((len(rows), 0), "f")
                reasons = ["unfamiliar" if each else "hard" for each in unfamiliar[rows]]
            else:
                context = seen["context"][rows] if "context" in seen else None
                said = self._run(1 + route, images, context, observe, alone, rows.tolist())
                if "shortfall" in said:  # an image that is handed on is decided again there
                    onward = finite(said["shortfall"])
                    routes[rows] = routing.hand_on(route, onward, self._costs, policy.price)
                answers, hardness = second_look(hardness, said, self._always_review)
                name, chances = self.manifest.routes[route].name, said["probabilities"]
                listed = self._always_review[answers]
                reasons = ["always_review" if each else "uncertain" for each in listed]
            for i, (row, guesses) in enumerate(zip(rows.tolist(), self._top(chances), strict=True)):
                score = float(hardness[i])
                rejected = route < 0 or score > policy.threshold_for(guesses[0].label)
                decisions[row] = Decision(score, reasons[i] if rejected else None, name, guesses)
        return [decisions[row] for row in range(len(images))]

    def outputs(self, images: Sequence[Views]) -> list[Tensors]:
        """What every stage says about every image, the HP-Net first."""
        seen = self._run(0, images, None, None)
        routes = range(1, len(self._graphs))
        return [seen, *(self._run(i, images, seen.get("context"), None) for i in routes)]

    def record(self, images: Sequence[Views], labels: Ints) -> Records:
        seen, *routes = self.outputs(images)
        return record(labels, seen, routes, self._always_review)

    def _run(
        self,
        stage: int,
        images: Sequence[Views],
        context: Floats | None,
        observe: Observer | None,
        alone: bool = False,
        rows: Sequence[int] = (),
    ) -> Mapping[str, NDArray[Any]]:
        """Run a stage on those `rows` of the images, or on all."""
        start = time.perf_counter()
        if rows:
            images = [images[row] for row in rows]
        feed: dict[str, NDArray[Any]] = {} if context is None else {"context": context}
        if (view := self._view[stage]) is not None:
            lone = len(images) == 1
            feed["image"] = images[0][view][None] if lone else np.stack([v[view] for v in images])
        results = (self._wide if alone else self._graphs)[stage](feed)
        if observe:
            seconds = time.perf_counter() - start
            observe(self.manifest.stages[stage].name, rows or range(len(images)), seconds)
        return results

    def _top(self, probabilities: Floats) -> list[list[Guess]]:
        chances, classes = finite(probabilities), self.manifest.classes
        best = np.argsort(-chances, axis=1, kind="stable")[:, :TOP]
        values = chances[np.arange(len(best))[:, None], best]
        return [
            [Guess(classes[index], chance) for index, chance in zip(*row, strict=True)]
            for row in zip(best.tolist(), values.tolist(), strict=True)
        ]
