"""The way of an image through the networks: HP-Net, threshold, chooser, classifier, second look."""

import ssl
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hpnet.answers import Answer, Guess, Reason
from hpnet.images import Decoded, Pixels, decode
from hpnet.manifest import Manifest, Precision
from hpnet.policy import Policy, rejects
from hpnet.records import Bools, Floats, Ints, Records
from hpnet.routing import choose
from hpnet.runtime import Device, Graph, Tensors, Uploaded, Uploader

TOP = 5
_MILLISECONDS_A_THREAD = 1.5
_MOST_THREADS = 4
"""Waking more threads for one image costs what they save."""

Views = tuple[Pixels, ...] | Decoded
"""One image, as each network wants it."""
Observer = Callable[[str, int, float], None]
"""Is told each stage's name, how many images it ran on, and its seconds."""


@dataclass(frozen=True, slots=True)
class Decision:
    hardness: float
    reason: Reason | None
    """None for an accepted image."""
    route: str | None
    """The classifier that ran, if one did."""
    guesses: list[Guess]
    """The likeliest classes. For a rejected image they are only hints for a reviewer."""

    def answer(self, model: str, policy: Policy, policy_version: int = 0) -> Answer:
        accepted = self.reason is None
        return Answer(
            id=ssl.RAND_bytes(16).hex(),  # os.urandom would give up the GIL
            status="accepted" if accepted else "rejected",
            label=self.guesses[0].label if accepted else None,
            confidence=self.guesses[0].confidence if accepted else None,
            top=self.guesses if accepted else [],
            hardness=self.hardness,
            threshold=policy.threshold,
            reason=self.reason,
            route=self.route if accepted else None,
            review=None if accepted else "not_queued",
            model=model,
            policy_version=policy_version,
        )


def _closed(hardness: Floats, sound: Bools) -> Floats:
    """Fail closed: hardness 1 wherever the score or what it rests on is not a number."""
    return np.where(sound & np.isfinite(hardness), hardness.clip(0, 1), np.float32(1))


def _finite(probabilities: Floats) -> Floats:
    return np.where(np.isfinite(probabilities), probabilities, np.float32(0))


def first_look(seen: Tensors) -> tuple[Floats, Bools, Floats]:
    """The hardness, unfamiliarity and chooser's scores in the HP-Net's outputs."""
    count = len(seen["hardness"])
    unfamiliar = seen["unfamiliar"] if "unfamiliar" in seen else np.zeros(count, bool)
    shortfall = seen["shortfall"] if "shortfall" in seen else np.zeros((count, 1), np.float32)
    sound = ~unfamiliar & np.isfinite(shortfall).all(axis=1)
    return _closed(seen["hardness"], sound), unfamiliar, shortfall


def second_look(gate: Floats, said: Tensors, always_review: Bools) -> tuple[Ints, Floats]:
    """A route's answers and final hardness, which it can only raise."""
    probabilities = said["probabilities"]
    answers = _finite(probabilities).argmax(axis=1)
    sound = np.isfinite(probabilities).all(axis=1) & ~always_review[answers]
    return answers, np.maximum(gate, _closed(said.get("hardness", gate), sound))


def record(labels: Ints, seen: Tensors, routes: Sequence[Tensors], always_review: Bools) -> Records:
    """The records of some images, from the outputs of the HP-Net and of every route."""
    gate, unfamiliar, shortfall = first_look(seen)
    answers, hardness = zip(
        *(second_look(gate, said, always_review) for said in routes), strict=True
    )
    blended = [_finite(said["probabilities"]) for said in routes]
    own = [_finite(said.get("unblended", said["probabilities"])) for said in routes]
    return Records(
        labels=labels,
        gate=gate,
        unfamiliar=unfamiliar,
        shortfall=shortfall,
        answers=np.stack(answers, axis=1),
        confidence=np.stack([each.max(axis=1) for each in blended], axis=1),
        hardness=np.stack(hardness, axis=1),
        own_answers=np.stack([each.argmax(axis=1) for each in own], axis=1),
        own_confidence=np.stack([each.max(axis=1) for each in own], axis=1),
    )


class Networks:
    """A manifest's graphs in one precision on one device. Safe to call from several threads."""

    def __init__(
        self,
        manifest: Manifest,
        read: Callable[[str], bytes],
        precision: Precision,
        device: Device = "cpu",
        threads: int = 1,
        batches: tuple[int, ...] | None = None,
    ) -> None:
        """With `batches`, the default on a GPU, every graph runs at those sizes only."""
        self.manifest, self.precision, self.device = manifest, precision, device
        stages = manifest.stages
        self._graphs = [Graph(read(s.files[precision]), device, threads, batches) for s in stages]
        self._read, self._wide = read, self._graphs
        self.batches = self._graphs[0].batches
        self._wanted = list(dict.fromkeys(s.preprocess for s in stages if s.preprocess))
        self._view = [self._wanted.index(s.preprocess) if s.preprocess else None for s in stages]
        # An image takes one route, so only the HP-Net's view can be wanted twice.
        shared = self.batches and self._view[0] in self._view[1:]
        self._upload = Uploader(device) if shared else None
        self._costs = manifest.costs
        self._always_review = np.isin(manifest.classes, manifest.always_review)
        # On a CPU, a batch saves overhead and reading the weights again; a few images get all that.
        each = sum(stage.milliseconds for stage in stages)
        self.batch_size = self.batches[-1] if self.batches else int(np.clip(100 / each, 1, 64))

    def widen(self, cores: int) -> None:
        """Open the slower graphs once more, on several threads, for `decide(alone=True)`.

        Those threads don't survive a fork.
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
        uploaded = self._uploaded(images)
        seen = self._run(0, images, uploaded, None, observe, alone)
        gate, unfamiliar, shortfall = first_look(seen)
        routes = choose(shortfall, self._costs, policy.price)
        routes[rejects(gate, policy.threshold)] = -1
        decisions: dict[int, Decision] = {}
        for route in set(routes.tolist()):
            rows = np.flatnonzero(routes == route)
            name, hardness = None, gate[rows]
            reasons: list[Reason]
            if route < 0:
                chances = seen["hints"][rows] if "hints" in seen else np.zeros((len(rows), 0), "f")
                reasons = ["unfamiliar" if each else "hard" for each in unfamiliar[rows]]
            else:
                context = seen["context"][rows] if "context" in seen else None
                picked = None if uploaded is None else uploaded[rows]
                routed = [images[row] for row in rows.tolist()]
                said = self._run(1 + route, routed, picked, context, observe, alone)
                answers, hardness = second_look(hardness, said, self._always_review)
                name, chances = self.manifest.routes[route].name, said["probabilities"]
                listed = self._always_review[answers]
                reasons = ["always_review" if each else "uncertain" for each in listed]
            rejected = rejects(hardness, policy.threshold)
            for i, (row, guesses) in enumerate(zip(rows.tolist(), self._top(chances), strict=True)):
                reason = reasons[i] if rejected[i] else None
                decisions[row] = Decision(float(hardness[i]), reason, name, guesses)
        return [decisions[row] for row in range(len(images))]

    def outputs(self, images: Sequence[Views]) -> list[Tensors]:
        """What every stage says about every image, the HP-Net first."""
        uploaded = self._uploaded(images)
        seen = self._run(0, images, uploaded, None, None)
        routes = range(1, len(self._graphs))
        return [seen, *(self._run(i, images, uploaded, seen.get("context"), None) for i in routes)]

    def record(self, images: Sequence[Views], labels: Ints) -> Records:
        seen, *routes = self.outputs(images)
        return record(labels, seen, routes, self._always_review)

    def _uploaded(self, images: Sequence[Views]) -> Uploaded | None:
        return self._upload(np.stack([views[0] for views in images])) if self._upload else None

    def _run(
        self,
        stage: int,
        images: Sequence[Views],
        uploaded: Uploaded | None,
        context: Floats | None,
        observe: Observer | None,
        alone: bool = False,
    ) -> Mapping[str, NDArray[Any]]:
        start = time.perf_counter()
        feed: dict[str, NDArray[Any] | Uploaded] = {} if context is None else {"context": context}
        view = self._view[stage]
        if uploaded is not None and view == 0:
            feed["image"] = uploaded
        elif view is not None:
            lone = len(images) == 1
            feed["image"] = images[0][view][None] if lone else np.stack([v[view] for v in images])
        results = (self._wide if alone else self._graphs)[stage](feed)
        if observe:
            observe(self.manifest.stages[stage].name, len(images), time.perf_counter() - start)
        return results

    def _top(self, probabilities: Floats) -> list[list[Guess]]:
        chances, classes = _finite(probabilities), self.manifest.classes
        best = np.argsort(-chances, axis=1, kind="stable")[:, :TOP]
        values = chances[np.arange(len(best))[:, None], best]
        return [
            [Guess(classes[index], chance) for index, chance in zip(*row, strict=True)]
            for row in zip(best.tolist(), values.tolist(), strict=True)
        ]
