"""Running labelled images through the served files, by way of the serving decoder."""

from collections.abc import Sequence

import numpy as np

from hpnet.cores import batched, parallel_map
from hpnet.decision import Networks
from hpnet.records import Ints, Records
from hpnet_training.datasets import Sample
from hpnet_training.progress import track


def labels_of(samples: Sequence[Sample], classes: Sequence[str]) -> Ints:
    """Labels map by name, never by position; -1 is a class that the model doesn't have."""
    index = {name: i for i, name in enumerate(classes)}
    return np.array([index.get(sample.label, -1) for sample in samples], np.int64)


def record_samples(networks: Networks, samples: Sequence[Sample], description: str) -> Records:
    def run(batch: list[Sample]) -> Records:
        images = [networks.decode(sample.read()) for sample in batch]
        return networks.record(images, labels_of(batch, networks.manifest.classes))

    batches = list(batched(samples, networks.batch_size))
    return Records.join(list(track(parallel_map(run, batches), description, len(batches))))
