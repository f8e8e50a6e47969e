"""A model that is trained, and has yet to see the calibration draws."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from hpnet.bundle.manifest import Manifest, Precision
from hpnet.inference.runtime import Device
from hpnet.policy.intent import Intent
from hpnet.policy.records import Records
from hpnet_training.config import Config
from hpnet_training.datasets import Dataset


@dataclass(frozen=True)
class Candidate:
    manifest: Manifest
    graphs: Mapping[str, bytes]
    validation: Mapping[Precision, Records]
    calibrate: Callable[[], Mapping[Precision, Records]]
    device: Device = "cpu"


def train(
    dataset: Dataset, intent: Intent, always_review: tuple[str, ...], device: str
) -> Candidate:
    """The default recipe, with one chain of networks: a few labels can't choose among several."""
    # Torch takes seconds to load, and most looks at the queue train nothing.
    from hpnet_training.bundling.budget import Planner
    from hpnet_training.bundling.calibration import record_calibration
    from hpnet_training.bundling.manifest import assemble
    from hpnet_training.networks.trunks import is_tiny
    from hpnet_training.recipes import default
    from hpnet_training.recipes.lineup import SMALL, STRONG
    from hpnet_training.run import Run

    tiny = is_tiny(dataset)
    config = Config(
        policy=intent,
        always_review=always_review,
        hpnet=None if tiny else SMALL,
        classifiers=() if tiny else (STRONG,),
    )
    planner = Planner(config, len(dataset.calibration))
    with TemporaryDirectory(prefix="hpnet-round-") as work:
        run = Run.start(Path(work) / "checkpoints", device, config.seed)
        trained = default.train(dataset, planner, run)
    manifest, graphs = assemble(trained, planner)
    return Candidate(
        manifest,
        graphs,
        trained.validation,
        lambda: record_calibration(trained, manifest, graphs, dataset.calibration, run),
        run.onnx_device,
    )
