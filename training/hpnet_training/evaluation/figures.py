"""An evaluation in numbers."""

import numpy as np
from pydantic import BaseModel

from hpnet.arrays import Bools, Ints
from hpnet.certificate import DELTA, lower_bound, upper_bound
from hpnet.policy.routing import mean_cost
from hpnet.schemas import StatedPromise
from hpnet_training.bundling.aurc import aurc, max_softmax
from hpnet_training.evaluation.evaluate import Evaluation


class ClassFigures(BaseModel):
    images: int
    """Those that truly are of this class."""
    accepted: int
    missed: int
    """Accepted as another class."""
    miss_rate: float | None
    """Of `images`."""
    answered: int
    """Images of any class that were accepted as this one."""
    wrong: int
    wrong_rate: float | None
    """Of `answered`."""


class PromiseFigures(StatedPromise):
    images: int
    """Those that the promise is a share of."""
    errors: int
    contradicted: bool
    """Whether that is more errors than promised, with 95% confidence over all the promises."""


class Figures(BaseModel):
    """What `--json` prints. Every rate is a fraction."""

    model: str
    precision: str
    images: int
    accepted: int
    errors: int
    """Among the accepted."""
    accuracy: float
    """Over all images, as if none were rejected."""
    coverage: float
    selective_error: float | None
    selective_error_bound: float
    """With 95% confidence, from these images alone."""
    aurc: float
    max_softmax_accuracy: float
    max_softmax_aurc: float
    """The costliest classifier alone, rejecting by its own confidence."""
    rejected_by_hpnet: float
    """The share of all images that reach no classifier."""
    unfamiliar: float
    routes: dict[str, float]
    """The share of images that each route answers, as if none were rejected."""
    cost: float
    threshold: float
    thresholds: dict[str, float]
    """For each answer, under promises for a class. `threshold` is then the greatest."""
    budget: float
    certified: bool
    error_bound: float | None
    guarantee: str
    promises: list[PromiseFigures]
    contradicted: bool
    """Whether any of them is."""
    classes: dict[str, ClassFigures]
    trained_on: int
    """Images that were left out because the bundle was trained on them."""
    calibrated_on: int
    unknown_labels: int
    """Images of classes that the bundle doesn't have. Each is an error if accepted."""
    skipped: int

    @property
    def contradiction(self) -> str | None:
        if not self.contradicted:
            return None
        broken = " ".join(
            f"These images contradict the promise that {each}: {each.errors:,} of {each.images:,} "
            "are, which is more than chance explains."
            for each in self.promises
            if each.contradicted
        )
        return (
            f"{broken} They or their labels are unlike the calibration images. Check the labels, "
            "then run `hpnet calibrate` on images like these."
        )


def figures_of(evaluation: Evaluation) -> Figures:
    records, policy, routes = evaluation.records, evaluation.policy, evaluation.routes
    manifest, answered = evaluation.model.bundle.manifest, evaluation.answered
    wrong, kept = answered.wrong, evaluation.accepted
    accepted, errors = int(kept.sum()), int((kept & wrong).sum())
    doubt, own_wrong = max_softmax(records)
    classes = by_class(records.labels, answered.answers, kept, len(manifest.classes))
    promises = []
    for promise in policy.promises:
        images, against = promise.risk(answered, manifest.classes).counted(kept)
        least = lower_bound(against, images, DELTA / len(policy.promises))
        counts = {"images": images, "errors": against, "contradicted": least > promise.rate}
        promises.append(PromiseFigures(**promise._asdict(), **counts))
    return Figures(
        model=evaluation.model.bundle.id,
        precision=evaluation.model.networks.precision,
        images=len(records),
        accepted=accepted,
        errors=errors,
        accuracy=1 - wrong.mean(),
        coverage=kept.mean(),
        selective_error=errors / accepted if accepted else None,
        selective_error_bound=upper_bound(errors, accepted),
        aurc=aurc(answered.hardness, wrong),
        max_softmax_accuracy=1 - own_wrong.mean(),
        max_softmax_aurc=aurc(doubt, own_wrong),
        rejected_by_hpnet=evaluation.stopped.mean(),
        unfamiliar=records.unfamiliar.mean(),
        routes={route.name: np.mean(routes == i) for i, route in enumerate(manifest.routes)},
        cost=mean_cost(records.shortfall, manifest.costs, policy.price),
        threshold=policy.threshold,
        thresholds=policy.thresholds,
        budget=policy.intent.allowed_cost,
        certified=policy.certified,
        error_bound=policy.error_bound,
        guarantee=policy.guarantee,
        promises=promises,
        contradicted=any(each.contradicted for each in promises),
        classes=dict(zip(manifest.classes, classes, strict=False)),
        trained_on=evaluation.trained_on,
        calibrated_on=evaluation.calibrated_on,
        unknown_labels=int((records.labels < 0).sum()),
        skipped=len(evaluation.skipped),
    )


def by_class(labels: Ints, answers: Ints, accepted: Bools, classes: int) -> list[ClassFigures]:
    """One for each class, and a last for all the labels that the bundle lacks."""
    labels, errors = labels.clip(min=-1), accepted & (answers != labels)
    picked = labels, labels[accepted], labels[errors], answers[accepted], answers[errors]
    columns = (np.bincount(each % (classes + 1), minlength=classes + 1) for each in picked)
    return [
        ClassFigures(
            images=images,
            accepted=kept,
            missed=missed,
            miss_rate=missed / images if images else None,
            answered=answered,
            wrong=wrong,
            wrong_rate=wrong / answered if answered else None,
        )
        for images, kept, missed, answered, wrong in zip(*columns, strict=True)
    ]
