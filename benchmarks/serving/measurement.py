"""Measuring one server on one bundle: what `compare.py` compares."""

import asyncio
import json
import sys
import time
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from timeit import timeit

import numpy as np
import uvloop

from benchmarks.serving import servers
from benchmarks.serving.load import ClosedLoop, post
from benchmarks.serving.servers import CORES, PEERS, Window, latencies
from hpnet import Predictor
from hpnet.bundle.files import Bundle
from hpnet.errors import Uncertifiable
from hpnet.inference.model import Model
from hpnet.inference.runtime import FIXED_BATCHES, served_on
from hpnet.policy import resolving
from hpnet.policy.intent import Intent

PHOTOS, LARGE, TINY, LONE = "500 px", "12 MP", "28x28", "lone"
ROUNDS = 3
"""How often two things take turns, where the machine's drift could decide between them."""
QUEUE_OFF = {"HPNET_REVIEW": "off"}
_CLIENTS_A_CORE = {PHOTOS: 8, LARGE: 8, TINY: 32}
_PEER_BATCH = 16
"""For tiny images and GPUs: on photos a CPU gains little from a batch, and latency suffers."""
_GPU_CLIENTS = 4 * FIXED_BATCHES["cuda"][-1]
"""The least that keeps two full batches running while two more are decoded."""

opened = cache(Bundle.open)


@dataclass(frozen=True)
class Setup:
    """One start of one server. Equal setups are measured once."""

    server: str
    path: Path
    precision: str
    device: str = "cpu"
    change: Intent = field(default_factory=Intent)
    alone: bool = False
    """Only the costliest classifier, with no reject option."""
    queue: bool = True
    draft: bool = False
    """Whether a peer has Pillow reduce a JPEG while decoding it."""

    @property
    def name(self):
        notes = {"queue off": not self.queue, "`draft`": self.draft}
        return ", ".join([PEERS.get(self.server, "hpnet"), *filter(notes.get, notes)])

    @property
    def model(self):
        manifest = opened(self.path).manifest
        notes = [self.path.name, "classifier alone"] if self.alone else [self.path.name]
        if not self.alone and len(manifest.routes) > 1:
            notes.append(f"budget {resolved(self).intent.budget:g}")
        if not self.alone and (rate := resolved(self).intent.reject_rate) is not None:
            notes.append(f"reject {rate:.0%}")
        return ", ".join([*notes, self.precision])


@cache
def resolved(setup):
    """The policy that hpnet would serve. Where a target can't be certified, it rejects 10%."""
    bundle = opened(setup.path)
    intent = bundle.manifest.policy.updated(setup.change)
    facts = bundle.evidence(setup.precision), bundle.manifest.costs
    try:
        return resolving.resolve(intent, *facts)
    except Uncertifiable:
        return resolving.resolve(intent.updated(Intent(reject_rate=0.1)), *facts)


@dataclass
class Result:
    window: Window
    megabytes: float
    answers: list[tuple[dict, str]]
    """The first answer for each image, with its true label."""

    HEADER = ("Requests/s", "p50 ms", "p99 ms", "Memory MB", "Accuracy", "Coverage", "Images")
    HEADER += ("Queued", "Not 200", "CPU: server + load")

    @property
    def quality(self):
        right = [a["label"] == label for a, label in self.answers if a["status"] == "accepted"]
        accuracy = f"{sum(right) / len(right):.1%}" if right else "-"
        return accuracy, f"{len(right) / len(self.answers):.1%}"

    @property
    def reviews(self):
        """What became of each rejected image, where the server has a queue."""
        found = (json.loads(reply.body).get("review") for reply in self.window.good)
        return [review for review in found if review]

    def cells(self):
        window, reviews = self.window, self.reviews
        return [
            f"{window.rate:,.1f}",
            *latencies([reply.milliseconds for reply in window.good]),
            f"{self.megabytes:,.0f}",
            *self.quality,
            len(self.answers),
            f"{reviews.count('queued')} of {len(reviews)}" if reviews else "-",
            window.failed,
            window.shares,
        ]


@dataclass
class Lone:
    """Each image's median latency, with one request at a time."""

    milliseconds: np.ndarray
    in_process: np.ndarray
    """Through `Predictor`, timed in turns with the server, since the machine's speed drifts."""
    overhead: float | None
    """By hpnet's own timers: the share of a request outside decoding and the networks."""

    @property
    def gaps(self):
        return self.milliseconds - self.in_process


def measure(setup, traffic, options, work):
    """Start the server once, and give a result for each kind of images in `traffic`."""
    start = time.monotonic()
    with _start(setup, TINY in traffic, options.peers_python, work) as server:
        if setup.server == "hpnet" and server.get("/model").json()["precision"] != setup.precision:
            raise RuntimeError(f"hpnet fell back from the {setup.precision} files of {setup.path}.")
        results = {
            kind: uvloop.run(
                (_lone if kind == LONE else _load)(server, setup, kind, images, options)
            )
            for kind, images in traffic.items()
        }
    rates = ", ".join(f"{k} {r.window.rate:.1f}/s" for k, r in results.items() if k != LONE)
    print(
        f"{setup.name}; {setup.model}: {rates} ({time.monotonic() - start:.0f} s)", file=sys.stderr
    )
    return results


def _start(setup, tiny, python, work):
    served = resolved(setup)
    if setup.server == "hpnet":
        intent = served.intent.model_dump(exclude_none=True)
        flags = [f"--{name.replace('_', '-')}={value}" for name, value in intent.items()]
        variables = {} if setup.queue else QUEUE_OFF
        path = _preferring(setup.path, setup.precision, setup.device, work)
        return servers.hpnet(path, *flags, device=setup.device, **variables)
    return servers.peer(
        setup.server,
        python,
        bundle=str(setup.path),
        precision=setup.precision,
        device=setup.device,
        threshold=served.threshold,
        price=served.price,
        alone=setup.alone,
        draft=setup.draft,
        batch=_PEER_BATCH if tiny or setup.device == "cuda" else 1,
    )


@cache
def _preferring(path, precision, device, work):
    """The server takes its device's first precision, so any other needs a copy of the bundle."""
    bundle = opened(path)
    if precision == served_on(device, bundle.manifest.precisions)[0]:
        return path
    manifest = bundle.manifest.model_copy(update={"precisions": (precision,)})
    files = {name: bundle.read(name) for name in manifest.checksums}
    return Bundle.write(work / f"{bundle.id}-{precision}", manifest, files).path


async def _load(server, setup, kind, images, options):
    """Warm up, then time at least `--seconds`, and go on until every image has been answered."""
    requests = [post(image.data) for image in images]
    clients = max(_CLIENTS_A_CORE[kind] * CORES, _GPU_CLIENTS if setup.device == "cuda" else 0)
    async with ClosedLoop(server.port, requests, clients) as load:
        await asyncio.sleep(options.warm_up)
        window = await Window.watch(server, load, options.seconds, _answered(load))
        megabytes = server.megabytes()
    if not window.good:
        raise RuntimeError(f"{setup.name} failed on {kind} images: {load.replies[-1]}")
    first = {reply.index: reply for reply in reversed(load.replies) if reply.status == 200}
    answers = [(json.loads(reply.body), images[index].label) for index, reply in first.items()]
    return Result(window, megabytes, answers)


async def _lone(server, setup, kind, images, options):
    requests, served, in_process = [post(image.data) for image in images], [], []
    predictor = Predictor(Model.load(setup.path, setup.device), resolved(setup))
    before = _timers(server, setup)
    for _ in range(ROUNDS):
        async with ClosedLoop(server.port, requests, 1) as load:
            await Window.watch(server, load, 0, _answered(load))
        replies = load.replies[: len(images)]
        if [reply.status for reply in replies] != [200] * len(images):
            raise RuntimeError(f"{setup.name} failed on {kind} images: {load.replies[-1]}")
        served.append([reply.milliseconds for reply in replies])
        in_process.append([timeit(partial(predictor.predict, i.data), number=1) for i in images])
    working, whole = _timers(server, setup) - before
    overhead = 1 - working / whole if whole else None
    return Lone(np.median(served, axis=0), 1000 * np.median(in_process, axis=0), overhead)


def _answered(load):
    deadline = time.monotonic() + 30 + len(load.requests) / 4
    return lambda: len(load.replies) >= len(load.requests) or time.monotonic() > deadline


def _timers(server, setup):
    """The seconds that hpnet has spent in decoding and the networks, and in whole requests."""
    if setup.server != "hpnet":
        return np.zeros(2)
    stages = server.metric("hpnet_stage_seconds_sum", "stage")
    working = sum(seconds for name, seconds in stages.items() if name != "queue")
    return np.array([working, server.metric("hpnet_request_seconds_sum", "handler")["/classify"]])
