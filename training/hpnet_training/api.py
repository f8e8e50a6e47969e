"""`hpnet.train`, `calibrate`, `evaluate` and `compare`. Arguments are the commands' options."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from hpnet.bundle.locations import AnyLocation, Location, is_address, locate
from hpnet.errors import TRAINING_MODULES, HpnetError, TrainingError, Uncertifiable, need_extra
from hpnet.inference.comparison import Comparison
from hpnet.inference.model import Model
from hpnet.policy.intent import ClassRates, Intent
from hpnet.policy.promises import class_name, percent
from hpnet.policy.resolving import Policy
from hpnet_training import calibrate as calibrating
from hpnet_training.config import Config
from hpnet_training.evaluation import compare as comparing
from hpnet_training.evaluation import evaluate as evaluating
from hpnet_training.evaluation.evaluate import Evaluation
from hpnet_training.evaluation.figures import Figures, figures_of
from hpnet_training.evaluation.policies import starting_policy, usable_policy
from hpnet_training.evaluation.summaries import summary
from hpnet_training.progress import say
from hpnet_training.report import write_report

AnyPath = str | os.PathLike[str]
Rate = float | str | None
"""A fraction, or text such as "2%"."""


@dataclass(frozen=True, repr=False)
class Result:
    """How a bundle does on labelled images. It prints as the command's summary."""

    evaluation: Evaluation

    @property
    def bundle(self) -> Location:
        return self.evaluation.model.bundle.path

    @property
    def policy(self) -> Policy:
        return self.evaluation.policy

    @cached_property
    def figures(self) -> Figures:
        return figures_of(self.evaluation)

    def write_report(self, path: AnyPath) -> None:
        mistakes = write_report(self.evaluation, _path(path))
        say(f"Wrote the report {path}.\nWrote its likely label mistakes to {mistakes}.")

    def __repr__(self) -> str:
        return summary(self.evaluation)


@dataclass(frozen=True, repr=False)
class Calibration:
    bundle: Location
    policy: Policy

    def __repr__(self) -> str:
        return (
            f"Wrote the bundle {self.bundle}. At {self.policy.limits}, it rejects about "
            f"{percent(self.policy.expected_reject_rate)} of images.\n{self.policy.guarantee}"
        )


class TargetMissed(Uncertifiable):
    """The bundle is written, but its promise is not certified. `result` is for rejecting 10%."""

    result: Result


def train(
    data: AnyPath,
    out: AnyLocation,
    *,
    target_error: Rate = None,
    max_miss: ClassRates = None,
    max_wrong: ClassRates = None,
    reject_rate: Rate = None,
    budget: Rate = None,
    recipe: str = "default",
    thorough: bool = False,
    classifier: AnyPath | Sequence[AnyPath] | None = None,
    hpnet: str | None = None,
    epochs: int | None = None,
    size: int | None = None,
    fine_tune: bool | None = None,
    always_review: str | Sequence[str] | None = None,
    labels: AnyPath | None = None,
    preprocess: AnyPath | None = None,
    blend: bool = False,
    int8: bool | None = None,
    reviewed: AnyPath | Sequence[AnyPath] | None = None,
    group_by: str | None = None,
    keep_splits_of: AnyLocation | None = None,
    seed: int = 0,
    device: str | None = None,
) -> Result:
    """Train, certify and write the bundle `out`. The same call resumes one that was interrupted."""
    need_extra("train", TRAINING_MODULES, "Training", TrainingError)
    config = Config(
        recipe=recipe,
        policy=Intent.parse(
            target_error=target_error,
            max_miss=max_miss,
            max_wrong=max_wrong,
            reject_rate=reject_rate,
            budget=budget,
        ),
        classifiers=_each(classifier),
        hpnet=hpnet,
        size=size,
        epochs=epochs,
        fine_tune=fine_tune,
        always_review=tuple(map(class_name, _each(always_review))),
        labels=_path(labels) if labels else None,
        preprocess=_path(preprocess) if preprocess else None,
        blend=blend,
        int8=int8,
        group_by=group_by,
        thorough=thorough,
        seed=seed,
    )
    from hpnet_training.train import train  # only this needs torch

    evaluation, refusal = train(
        _path(data),
        _location(out),
        config,
        device=_device(device),
        reviewed=list(map(_path, _each(reviewed))),
        keep_splits_of=_location(keep_splits_of) if keep_splits_of else None,
    ).evaluate()
    say(f"Wrote the bundle {out}.")
    if refusal:
        missed = TargetMissed(str(refusal), refusal.reachable)
        missed.result = Result(evaluation)
        raise missed
    return Result(evaluation)


def calibrate(
    bundle: AnyLocation,
    data: AnyPath,
    out: AnyLocation,
    *,
    add: bool = False,
    group_by: str | None = None,
    device: str | None = None,
    **policy: Rate | ClassRates,
) -> Calibration:
    """Certify a bundle's networks again, as the bundle `out`. `policy` is as for `train`."""
    change, new, device = Intent.parse(**policy), _location(out), _device(device)
    calibrating.calibrate(
        _location(bundle), _path(data), new, change, device, add=add, group_by=group_by
    )
    resolved, refusal = starting_policy(Model.load(new, device))
    if refusal:
        raise refusal
    return Calibration(new, resolved)


def evaluate(
    bundle: AnyLocation,
    data: AnyPath,
    *,
    group_by: str | None = None,
    device: str | None = None,
    **policy: Rate | ClassRates,
) -> Result:
    """Measure a bundle on labelled images, under its own policy or as for `Predictor.load`."""
    change, model = Intent.parse(**policy), Model.load(_location(bundle), _device(device))
    return Result(evaluating.evaluate(model, usable_policy(model, change), _path(data), group_by))


def compare(
    old: AnyLocation,
    new: AnyLocation,
    data: AnyPath,
    *,
    group_by: str | None = None,
    device: str | None = None,
    **policy: Rate | ClassRates,
) -> Comparison:
    """Set two bundles side by side, on labelled images that neither was trained on."""
    paths, change = (_location(old), _location(new), _path(data)), Intent.parse(**policy)
    return comparing.compare(*paths, change, device=_device(device), group_by=group_by)


def _path(path: AnyPath) -> Path:
    if is_address(path):
        raise HpnetError("Only bundles can be at s3:// addresses. Give other files by their path.")
    return Path(path).expanduser()


def _location(bundle: AnyLocation) -> Location:
    return locate(bundle).expanduser()


def _each(given: AnyPath | Sequence[AnyPath] | None) -> tuple[str, ...]:
    several = [given] if isinstance(given, str | os.PathLike) else given or ()
    return tuple(os.fspath(each) for each in several)


def _device(given: str | None) -> str:
    return given or os.environ.get("HPNET_DEVICE") or "auto"
