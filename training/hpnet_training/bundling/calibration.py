"""Recording held-out images, without running a trunk again on those that it has seen."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from hpnet.bundle.manifest import Manifest, Precision
from hpnet.inference.cores import batched
from hpnet.inference.decision import record
from hpnet.inference.runtime import Graph, served_on
from hpnet.policy.records import Records
from hpnet_training.bundling.manifest import Trained
from hpnet_training.bundling.records import labels_of, record_precisions
from hpnet_training.datasets import Sample
from hpnet_training.networks.backbones import spread
from hpnet_training.networks.features import embed, originals
from hpnet_training.run import Run

_CHECKED = 8


def record_calibration(
    trained: Trained,
    manifest: Manifest,
    files: Mapping[str, bytes],
    samples: Sequence[Sample],
    run: Run,
    description: str = "Calibrating",
) -> dict[Precision, Records]:
    """A served file is a trunk's graph and then a head's, so the two halves give what it gives.

    That is checked on a few images. If it fails, the served files run on them all.
    """
    halves = _by_halves(trained, manifest, samples, run, description)
    rows = spread(len(samples), _CHECKED)
    served = record_precisions(manifest, files, [samples[row] for row in rows], run.onnx_device)
    if all(
        np.allclose(whole, getattr(halves[precision], name)[rows], rtol=1e-3, atol=1e-6)
        for precision, records in served.items()
        for name, whole in vars(records).items()
    ):
        return halves
    return record_precisions(manifest, files, samples, run.onnx_device)


def record_test(
    trained: Trained,
    manifest: Manifest,
    files: Mapping[str, bytes],
    samples: Sequence[Sample],
    run: Run,
) -> dict[Precision, Records]:
    """In the one precision that this machine is going to serve."""
    if not samples:
        return {}
    precision, *_ = served_on(run.onnx_device, manifest.precisions)
    backbones = [each and each.only(precision) for each in trained.backbones]
    one = manifest.model_copy(update={"precisions": (precision,)})
    return record_calibration(
        replace(trained, backbones=backbones), one, files, samples, run, "Testing"
    )


def _by_halves(
    trained: Trained, manifest: Manifest, samples: Sequence[Sample], run: Run, description: str
) -> dict[Precision, Records]:
    labels = labels_of(samples, manifest.classes, manifest.aliases)
    always_review = np.isin(manifest.classes, manifest.always_review)
    found = iter(embed([b for b in trained.backbones if b], originals(samples), run, description))
    features = [next(found) if backbone else {} for backbone in trained.backbones]
    heads = [Graph(head.SerializeToString()) for head in trained.heads()]

    def some(precision: Precision, rows: list[int]) -> Records:
        own, *others = (
            {"features": each[backbone.served(precision)][rows]} if backbone else {}
            for backbone, each in zip(trained.backbones, features, strict=True)
        )
        seen = heads[0](own)
        said = [head(seen | feed) for head, feed in zip(heads[1:], others, strict=True)]
        return record(labels[rows], seen, said, always_review)

    batches = list(batched(range(len(samples)), 256))
    return {p: Records.join([some(p, rows) for rows in batches]) for p in manifest.precisions}
