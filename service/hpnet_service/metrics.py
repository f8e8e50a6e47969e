"""What Prometheus sees. docs/reference/monitoring.md lists every metric."""

import math
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Literal, get_args

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, generate_latest
from prometheus_client.multiprocess import MultiProcessCollector

from hpnet.answers import Reason
from hpnet.bundle.manifest import Manifest
from hpnet.inference.decision import Decision
from hpnet.inference.networks import Observer
from hpnet_service.models.active import ActiveModel

_SECONDS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10)
_HARDNESS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.99)
_BATCHES = (1, 2, 4, 8, 16, 32, 64)
_MOST_CLASSES = 100
"""Of a model with more, only classes with a promise get a series. Swaps may add as many again."""

Merge = Literal["livesum", "livemin", "livemax", "livemostrecent"]
"""How the gauges of several worker processes become one."""


class Metrics:
    """Children are bound once and cached: `labels()` costs more than the count itself."""

    def __init__(self, shared_dir: Path | None = None) -> None:
        """Processes with the same `shared_dir` report their totals together."""
        self._registry = self._exposed = CollectorRegistry()
        if shared_dir:
            self._exposed = CollectorRegistry()
            MultiProcessCollector(self._exposed, shared_dir)  # type: ignore[no-untyped-call]

        counter, gauge, histogram = self.counter, self.gauge, self.histogram
        self._requests = counter("requests", "HTTP requests.", "handler", "code")
        self._latency = histogram("request_seconds", "A request's time.", _SECONDS, "handler")
        self._images = counter("images", "Images by outcome.", "status", "reason")
        self._answers = counter("answers", "Accepted images by their answer.", "label")
        self._answered: dict[str, Counter] = {}
        self._hardness = histogram("hardness", "Each image's final hardness.", _HARDNESS)
        self._stages = histogram("stage_seconds", "A batch's time in a stage.", _SECONDS, "stage")
        self._staged = counter("stage_images", "Images that went through a stage.", "stage")
        self._routed = counter("route_images", "Images that a classifier ran on.", "route")
        self._cost = counter("route_cost", "Cost spent, in runs of the costliest route.", "route")
        self.batch_size = histogram("batch_size", "Images in a run of the HP-Net.", _BATCHES)
        self.shed = counter("shed_requests", "Requests refused or dropped.", "cause")
        self.decision_log_dropped = counter("decision_log_dropped", "Lines not written.", "cause")

        self.queue_depth = gauge("queue_depth", "Images waiting or being worked on.", "livesum")
        self.upload_bytes = gauge("upload_bytes", "Request bodies held in memory.", "livesum")
        self.database_up = gauge("database_up", "Whether the database can be used.", "livemin")
        self.in_step = gauge("policy_in_step", "Whether the latest policy is served.", "livemin")
        self._model = gauge(
            "model_info", "1 for the model served.", "livemax", "model", "device", "precision"
        )
        self._shown: Gauge | None = None
        policy: dict[str, tuple[str, Callable[[ActiveModel], float | None]]] = {
            "threshold": ("Harder images are rejected.", lambda s: s.policy.threshold),
            "policy_version": ("The policy's version.", lambda s: s.version),
            "budget": ("The policy's budget.", lambda s: s.policy.intent.allowed_cost),
            "error_bound": ("The error, at 95% confidence.", lambda s: s.policy.error_bound),
            "expected_reject_rate": ("On validation.", lambda s: s.policy.expected_reject_rate),
            "expected_cost": ("On validation.", lambda s: s.policy.expected_cost),
        }
        self._policy = [(gauge(n, text, "livemostrecent"), of) for n, (text, of) in policy.items()]

        self._request = cache(lambda h, c: (self._requests.labels(h, c), self._latency.labels(h)))
        self._stage = cache(lambda name: (self._stages.labels(name), self._staged.labels(name)))
        self._route = cache(lambda name: (self._routed.labels(name), self._cost.labels(name)))
        # Series that start at 0, so that rate() sees their first event.
        self._outcome = {why: self._images.labels("rejected", why) for why in get_args(Reason)}
        self._outcome[None] = self._images.labels("accepted", "none")
        self._other_answers = self._answers.labels("(other)")
        self.unreadable = self._images.labels("error", "unreadable")
        for cause in ("images", "work", "bytes", "client_gone", "slow_client"):
            self.shed.labels(cause)
        for cause in ("stalled", "write_failed"):
            self.decision_log_dropped.labels(cause)

    def counter(self, name: str, text: str, *labels: str) -> Counter:
        return Counter(f"hpnet_{name}", text, labels, registry=self._registry)

    def gauge(self, name: str, text: str, merge: Merge, *labels: str) -> Gauge:
        return Gauge(
            f"hpnet_{name}", text, labels, registry=self._registry, multiprocess_mode=merge
        )

    def histogram(
        self, name: str, text: str, buckets: tuple[float, ...], *labels: str
    ) -> Histogram:
        return Histogram(f"hpnet_{name}", text, labels, registry=self._registry, buckets=buckets)

    def request(self, handler: str, code: int, seconds: float) -> None:
        count, latency = self._request(handler, code)
        count.inc()
        latency.observe(seconds)

    def stage(self, name: str, images: int, seconds: float) -> None:
        latency, count = self._stage(name)
        latency.observe(seconds)
        count.inc(images)

    def observer(self, manifest: Manifest) -> Observer:
        """Counts each route that runs, since an image may be handed on from one to another."""

        def observe(name: str, rows: Sequence[int], seconds: float) -> None:
            self.stage(name, images := len(rows), seconds)
            for route in manifest.routes:
                if route.name == name:
                    count, cost = self._route(name)
                    count.inc(images)
                    cost.inc(images * route.cost)

        return observe

    def decision(self, decision: Decision) -> None:
        self._outcome[decision.reason].inc()
        if decision.reason is None:
            (self._answered.get(decision.guesses[0].label) or self._other_answers).inc()
        self._hardness.observe(decision.hardness)

    def show(self, active: ActiveModel) -> None:
        for gauge, of in self._policy:
            gauge.set(math.nan if (value := of(active)) is None else value)
        model = active.model
        for route in model.bundle.manifest.routes:
            self._route(route.name)
        classes, promised = model.bundle.manifest.classes, [p.label for p in active.policy.promises]
        for label in filter(None, classes if len(classes) <= _MOST_CLASSES else promised):
            if label not in self._answered and len(self._answered) < 2 * _MOST_CLASSES:
                self._answered[label] = self._answers.labels(label)
        shown = self._model.labels(model.bundle.id, model.networks.device, model.networks.precision)
        shown.set(1)
        if self._shown is not None and self._shown is not shown:
            self._shown.set(0)  # series can't be removed from the files that processes share
        self._shown = shown

    def render(self) -> bytes:
        return generate_latest(self._exposed)
