"""Running labelled images through the served files, by way of the serving decoder."""

from collections.abc import Mapping, Sequence

import numpy as np

from hpnet.arrays import Ints
from hpnet.bundle.manifest import Manifest, Precision
from hpnet.inference.cores import batched, parallel_map
from hpnet.inference.networks import Networks
from hpnet.inference.runtime import Device, device_for
from hpnet.policy.placeholders import UNKNOWN
from hpnet.policy.records import UNLABELLED, Records
from hpnet_training.datasets import Sample
from hpnet_training.progress import track


def labels_of(
    samples: Sequence[Sample], classes: Sequence[str], aliases: Mapping[str, str] | None = None
) -> Ints:
    """Labels map by name, never by position; -1 is a class that the model doesn't have."""
    index = {UNKNOWN: UNLABELLED} | {name: i for i, name in enumerate(classes)}
    index |= {alias: index[name] for alias, name in (aliases or {}).items()}
    return np.array([index.get(sample.label, -1) for sample in samples], np.int64)


def record_samples(networks: Networks, samples: Sequence[Sample], description: str) -> Records:
    labels = labels_of(samples, networks.manifest.classes, networks.manifest.aliases)

    def run(rows: list[int]) -> Records:
        return networks.record([networks.decode(samples[row].read()) for row in rows], labels[rows])

    batches = list(batched(range(len(samples)), networks.batch_size))
    return Records.join(list(track(parallel_map(run, batches), description, len(batches))))


def record_precisions(
    manifest: Manifest, graphs: Mapping[str, bytes], samples: Sequence[Sample], device: Device
) -> dict[Precision, Records]:
    return {
        precision: record_samples(
            Networks(manifest, graphs.__getitem__, precision, device_for(precision, device)),
            samples,
            f"Calibrating {precision}",
        )
        for precision in manifest.precisions
    }
