"""From a folder of labelled images to a bundle."""

import gc
import hashlib
import shutil
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from hpnet.bundle.files import Bundle, check_free
from hpnet.bundle.locations import Location, on_disk
from hpnet.bundle.manifest import Precision
from hpnet.errors import DatasetError, TrainingError, Uncertifiable
from hpnet.inference import memory
from hpnet.inference.model import Model
from hpnet.inference.runtime import Device
from hpnet.policy.intent import Intent
from hpnet.policy.promises import check_classes
from hpnet.policy.records import Evidence, Records
from hpnet_training import datasets
from hpnet_training.bundling.budget import Planner
from hpnet_training.bundling.calibration import record_calibration, record_test
from hpnet_training.bundling.manifest import assemble
from hpnet_training.bundling.records import record_samples
from hpnet_training.bundling.writing import write_bundle
from hpnet_training.config import Config
from hpnet_training.datasets import Dataset, Sample
from hpnet_training.datasets.notes import some
from hpnet_training.evaluation.evaluate import Evaluation
from hpnet_training.evaluation.policies import STAND_IN, starting_policy
from hpnet_training.networks import cache
from hpnet_training.progress import say
from hpnet_training.recipes import default, paper
from hpnet_training.run import Run
from hpnet_training.wrapping.imagenet import with_own_head


@dataclass(frozen=True)
class Outcome:
    bundle: Bundle
    dataset: Dataset
    device: Device
    held_out: Sequence[Sample]
    """The images of the bundle's validation records."""
    tested: Mapping[Precision, Records] = field(default_factory=dict)
    """The records of the test images, where they are known already."""

    def evaluate(self) -> tuple[Evaluation, Uncertifiable | None]:
        """Figures on the test split, or else on validation; and the target's refusal, if any."""
        model, test = Model.load(self.bundle.path, self.device), self.dataset.test
        policy, refusal = starting_policy(model)
        if refusal:
            say(STAND_IN)
        crossed = len(self.held_out) > len(self.dataset.validation)
        held_out = "cross-validated images" if crossed else "validation images"
        evaluation = Evaluation(
            model=model,
            policy=policy,
            source="test images" if test else held_out,
            samples=test or self.held_out,
            records=self._test(model) if test else model.evidence.validation,
            skipped=self.dataset.skipped,
            conflicts=self.dataset.conflicts,
            notes=[*self.dataset.notes, *([STAND_IN] if refusal else [])],
        )
        return evaluation, refusal

    def _test(self, model: Model) -> Records:
        if (precision := model.networks.precision) in self.tested:
            return self.tested[precision]
        return record_samples(model.networks, self.dataset.test, "Testing")


def train(
    data: Path,
    out: Location,
    config: Config,
    *,
    device: str = "auto",
    reviewed: Sequence[Path] = (),
    keep_splits_of: Location | None = None,
) -> Outcome:
    """Train and write a bundle, whether or not its target can be certified.

    The same call resumes a run that was killed.
    """
    check_free(out)
    config = with_own_head(config, data)
    dataset = datasets.load(
        data,
        seed=config.seed,
        promises=config.policy.promises,
        previous=Bundle.open(keep_splits_of).provenance if keep_splits_of else None,
        reviewed=reviewed,
        learn_classes=not config.wraps,
        group_by=config.group_by,
    )
    _announce(dataset, config)
    work = on_disk(out).with_name(f".{on_disk(out).name}.work")
    run = Run.start(work / _checkpoint_key(dataset, config), device, config.seed)
    planner = Planner(config, len(dataset.calibration), dataset.classes)
    trained = {"default": default.train, "paper": paper.train}[config.recipe](dataset, planner, run)

    gc.collect()  # the features and networks that were not chosen
    memory.give_back()
    manifest, graphs = assemble(trained, planner)
    memory.give_back()
    calibration = record_calibration(trained, manifest, graphs, dataset.calibration, run)
    evidence = {p: Evidence(trained.validation[p], calibration[p]) for p in manifest.precisions}
    tested = record_test(trained, manifest, graphs, dataset.test, run)
    held_out = trained.held_out
    del trained  # a second copy of every graph
    bundle = write_bundle(out, manifest, graphs, evidence, dataset.provenance, run.onnx_device)
    shutil.rmtree(run.work, ignore_errors=True)
    cache.prune()
    with suppress(OSError):  # it holds another run's checkpoints
        work.rmdir()
    return Outcome(bundle, dataset, run.onnx_device, held_out, tested)


def _announce(dataset: Dataset, config: Config) -> None:
    say(
        f"{len(dataset.classes):,} classes: {some(dataset.classes)}.\n"
        f"Images: {len(dataset.train):,} for training, {len(dataset.validation):,} for validation, "
        f"{len(dataset.calibration):,} for calibration, {len(dataset.test):,} for testing."
    )
    for note in dataset.notes:
        say(note)
    if not (dataset.validation and dataset.calibration):
        raise DatasetError(
            "There are too few distinct images to hold some out for validation and calibration. "
            "Add more: a few hundred is a start."
        )
    if not config.wraps:
        check_classes(config.policy.promises, dataset.classes)
    if not config.wraps and (unknown := set(config.always_review) - set(dataset.classes)):
        raise TrainingError(f"--always-review names no class of the data: {min(unknown)!r}.")


def _checkpoint_key(dataset: Dataset, config: Config) -> str:
    """Checkpoints are picked up only by a run with the same images, classes and settings."""
    # The other splits shape the networks too: they may add a class, or colour.
    learning = replace(config, policy=Intent(), always_review=(), blend=False, int8=None)
    looks = dataset.grey, dataset.levels, dataset.width, dataset.height
    digest = hashlib.sha256(repr((learning, dataset.classes, looks)).encode())
    for samples in (dataset.train, dataset.validation):
        digest.update(repr([(sample.digest, sample.label) for sample in samples]).encode())
    for path in map(Path, filter(None, [config.labels, config.preprocess, *config.classifiers])):
        if (file := path / "config.json" if path.is_dir() else path).is_file():
            digest.update(file.read_bytes())
    return digest.hexdigest()[:12]
