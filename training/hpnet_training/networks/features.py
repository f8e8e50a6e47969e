"""The features that a backbone's very graphs give."""

import hashlib
from collections.abc import Callable, Sequence

import numpy as np

from hpnet.arrays import Floats
from hpnet.images import decode
from hpnet.inference.cores import batched, parallel_map
from hpnet.inference.runtime import Graph, device_for
from hpnet_training.networks.backbones import Backbone, Features
from hpnet_training.progress import track
from hpnet_training.run import Run

_CHUNK = 512


def embed(
    backbones: Sequence[Backbone],
    read: Callable[[int], bytes],
    count: int,
    run: Run,
    name: str,
    *,
    fastest_only: bool = False,
) -> list[Features]:
    """Each backbone's features of `count` images in each precision, cached in the work folder."""
    wanted = [backbone.preprocess for backbone in backbones]
    jobs = [
        (index, precision)
        for index, backbone in enumerate(backbones)
        for precision in ([backbone.fastest] if fastest_only else backbone.graphs)
    ]
    graphs = [
        Graph(backbones[i].graphs[p].SerializeToString(), device_for(p, run.onnx_device))
        for i, p in jobs
    ]
    size = 16 if run.on_gpu or sum(b.milliseconds["float32"] for b in backbones) < 2 else 1

    def compute(rows: list[int]) -> list[Floats]:
        views = [np.stack(v) for v in zip(*(decode(read(r), wanted) for r in rows), strict=True)]
        feeds = [{"image": views[index]} for index, _ in jobs]
        return [graph(feed)[graph.outputs[0]] for graph, feed in zip(graphs, feeds, strict=True)]

    # A resumed run may have other graphs, and must not find these features under their name.
    digest = hashlib.sha256(repr(wanted).encode())
    for index, precision in jobs:
        digest.update(backbones[index].graphs[precision].SerializeToString())
    tag = digest.hexdigest()[:12]
    chunks = {f"{name}-{tag}-{rows[0]}.npz": rows for rows in batched(range(count), _CHUNK)}
    missing = {file: rows for file, rows in chunks.items() if not (run.work / file).exists()}
    batches = [batch for rows in missing.values() for batch in batched(rows, size)]
    results = track(parallel_map(compute, batches), name, len(batches))
    for file, rows in missing.items():
        parts = [next(results) for _ in batched(rows, size)]
        with run.saving(file) as stream:
            np.savez(stream, *map(np.concatenate, zip(*parts, strict=True)))
    next(results, None)  # closes the progress bar

    def load(file: str, job: int) -> Floats:
        with np.load(run.work / file) as archive:
            return np.asarray(archive[f"arr_{job}"], np.float32)

    features: list[Features] = [{} for _ in backbones]
    for job, (index, precision) in enumerate(jobs):
        features[index][precision] = np.concatenate([load(file, job) for file in chunks])
    return features
