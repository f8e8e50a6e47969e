"""A model that is trained, and has yet to see the calibration draws."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, NamedTuple

from hpnet.bundle.manifest import Manifest, Precision
from hpnet.inference.runtime import Device
from hpnet.policy.intent import Intent
from hpnet.policy.records import Records
from hpnet_training.config import Config
from hpnet_training.datasets import Dataset

if TYPE_CHECKING:
    from hpnet_training.recipes.lineup import Lineup


class Exported(NamedTuple):
    manifest: Manifest
    graphs: Mapping[str, bytes]
    calibration: Mapping[Precision, Records]


@dataclass(frozen=True, kw_only=True)
class Candidate:
    classes: tuple[str, ...]
    costs: Sequence[float]
    validation: Mapping[Precision, Records]
    export: Callable[[], Exported]
    """It takes longer than the training, and only a model that is tested needs it."""
    device: Device = "cpu"


class Trainer:
    """The default recipe, with one chain of networks: a few labels can't choose among several."""

    def __init__(self) -> None:
        self._frozen: dict[object, Lineup] = {}
        """The last round's networks if they learnt nothing, by all that decided on them."""

    def __call__(
        self, dataset: Dataset, intent: Intent, always_review: tuple[str, ...], device: str
    ) -> Candidate:
        # Torch takes seconds to load, and most looks at the queue train nothing.
        from hpnet_training.bundling.budget import Planner
        from hpnet_training.bundling.calibration import record_calibration
        from hpnet_training.bundling.manifest import assemble, costs_of
        from hpnet_training.networks.trunks import is_tiny
        from hpnet_training.recipes import default, lineup
        from hpnet_training.run import Run

        tiny = is_tiny(dataset)
        config = Config(
            policy=intent,
            always_review=always_review,
            hpnet=None if tiny else lineup.QUICK,
            classifiers=() if tiny else (lineup.STRONG,),
        )
        planner = Planner(config, len(dataset.calibration), dataset.classes)
        many = len(dataset.train) >= lineup.FINE_TUNE_FROM
        key = dataset.width, dataset.height, dataset.levels, many, device
        with TemporaryDirectory(prefix="hpnet-round-") as work:
            run = Run.start(Path(work) / "checkpoints", device, config.seed)
            built = self._frozen.get(key) or lineup.build(dataset, config, run, None)
            trained = default.train(dataset, planner, run, built)
        frozen = not any(each and each.trained for each in trained.backbones)
        self._frozen = {key: built} if frozen else {}

        def export() -> Exported:
            manifest, graphs = assemble(trained, planner)
            records = record_calibration(trained, manifest, graphs, dataset.calibration, run)
            return Exported(manifest, graphs, records)

        return Candidate(
            classes=trained.classes,
            costs=costs_of(trained.backbones[1:]),
            validation=trained.validation,
            export=export,
            device=run.onnx_device,
        )
