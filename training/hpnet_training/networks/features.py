"""The features that a backbone's very graphs give."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import onnxruntime

from hpnet.arrays import Floats
from hpnet.bundle.manifest import Precision
from hpnet.images import decode
from hpnet.inference.cores import batched, parallel_map
from hpnet.inference.runtime import Graph, device_for
from hpnet_training.datasets import Sample
from hpnet_training.networks.backbones import Backbone, Features
from hpnet_training.networks.cache import FeatureTable, key_of
from hpnet_training.progress import track
from hpnet_training.run import Run

_SAVED_AT_ONCE = 256


class Picture(NamedTuple):
    key: str
    """Pictures with the same key have the same pixels."""
    read: Callable[[], bytes]


def originals(samples: Sequence[Sample]) -> list[Picture]:
    return [Picture(sample.key, sample.read) for sample in samples]


class _Job:
    """One graph, the features that it has given, and the pictures that it has yet to see."""

    def __init__(self, backbone: Backbone, precision: Precision, keys: list[str], run: Run) -> None:
        model = backbone.graphs[precision].SerializeToString()
        device = device_for(precision, run.onnx_device)
        self.preprocess = backbone.preprocess
        self.table = FeatureTable(key_of(model, self.preprocess, device, onnxruntime.__version__))
        self.rows = self.table.read(keys)
        self.missing = set(keys) - set(self.rows)
        self.graph = Graph(model, device, precision=precision) if self.missing else None

    def add(self, rows: dict[str, Floats]) -> None:
        self.table.add(rows)
        self.rows |= rows

    def take(self, keys: list[str]) -> Floats:
        """The rows as one array. It lets go of its own, so that only one job's are held twice."""
        rows, self.rows = self.rows, {}
        return np.stack([rows[key] for key in keys])


def embed(
    backbones: Sequence[Backbone], pictures: Sequence[Picture], run: Run, name: str
) -> list[Features]:
    """Each backbone's features in each of its precisions. Only what the cache lacks is computed."""
    keys = [picture.key for picture in pictures]
    jobs = [{p: _Job(backbone, p, keys, run) for p in backbone.graphs} for backbone in backbones]
    every = [job for each in jobs for job in each.values()]

    def compute(batch: list[Picture]) -> dict[_Job, list[tuple[str, Floats]]]:
        names = [picture.key for picture in batch]
        due = [job for job in every if not job.missing.isdisjoint(names)]
        decoded = [decode(picture.read(), [job.preprocess for job in due]) for picture in batch]
        found = {}
        for job, views in zip(due, zip(*decoded, strict=True), strict=True):
            assert job.graph
            rows, *_ = job.graph({"image": np.stack(views)}).values()
            found[job] = list(zip(names, rows.astype(np.float32), strict=True))
        return found

    todo = [each for each in pictures if any(each.key in job.missing for job in every)]
    size = 16 if run.on_gpu or sum(backbone.time for backbone in backbones) < 2 else 1
    batches = list(batched(todo, size))
    results = track(parallel_map(compute, batches), name, len(batches))
    for done in batched(results, _SAVED_AT_ONCE // size):
        for job in every:
            job.add(dict(row for found in done for row in found.get(job, ())))
    return [{p: job.take(keys) for p, job in each.items()} for each in jobs]
