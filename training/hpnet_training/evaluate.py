"""How a bundle does on labelled images, under one policy."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pydantic import BaseModel

from hpnet.arrays import Ints
from hpnet.certificate import DELTA, lower_bound, upper_bound
from hpnet.errors import DatasetError, Uncertifiable
from hpnet.inference.model import Model
from hpnet.policy.intent import Intent
from hpnet.policy.promises import percent
from hpnet.policy.records import Records
from hpnet.policy.resolving import Policy, rejects
from hpnet.policy.routing import choose, mean_cost
from hpnet.schemas import StatedPromise
from hpnet_training import datasets
from hpnet_training.bundling.records import labels_of, record_samples
from hpnet_training.datasets import Sample, Skipped
from hpnet_training.datasets.notes import some
from hpnet_training.figures import ClassFigures, aurc, by_class, max_softmax
from hpnet_training.progress import printable, say

STAND_IN = "The promise could not be certified. The figures are for rejecting 10%."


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


@dataclass(frozen=True, kw_only=True)
class Evaluation:
    model: Model
    policy: Policy
    source: str
    """What the images are, such as "test images"."""
    samples: Sequence[Sample]
    records: Records
    skipped: Sequence[Skipped] = ()
    conflicts: Sequence[tuple[Sample, ...]] = ()
    notes: Sequence[str] = ()
    trained_on: int = 0
    calibrated_on: int = 0

    @property
    def routes(self) -> Ints:
        return choose(self.records.shortfall, self.model.bundle.manifest.costs, self.policy.price)

    def figures(self) -> Figures:
        records, policy, manifest = self.records, self.policy, self.model.bundle.manifest
        routes = self.routes
        answered = records.answered(routes)
        hardness, wrong, kept = (
            answered.hardness,
            answered.wrong,
            policy.accepts(answered, manifest.classes),
        )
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
            model=self.model.bundle.id,
            precision=self.model.networks.precision,
            images=len(records),
            accepted=accepted,
            errors=errors,
            accuracy=1 - wrong.mean(),
            coverage=kept.mean(),
            selective_error=errors / accepted if accepted else None,
            selective_error_bound=upper_bound(errors, accepted),
            aurc=aurc(hardness, wrong),
            max_softmax_accuracy=1 - own_wrong.mean(),
            max_softmax_aurc=aurc(doubt, own_wrong),
            rejected_by_hpnet=rejects(records.gate, policy.threshold).mean(),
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
            trained_on=self.trained_on,
            calibrated_on=self.calibrated_on,
            unknown_labels=int((records.labels < 0).sum()),
            skipped=len(self.skipped),
        )

    def summary(self) -> str:
        got = self.figures()
        lines = [
            f"On {got.images:,} {self.source}, at {self.policy.limits}:",
            f"  coverage     {percent(got.coverage)} ({got.accepted:,} accepted)",
            f"  error        {percent(got.selective_error or 0)} of those ({got.errors:,} wrong)",
            *(_for_class(each) for each in got.promises if each.label),
            f"  worst class  {_worst_class(got.classes)}",
            f"  accuracy     {percent(got.accuracy)} with nothing rejected",
            f"  AURC x 1000  {1e3 * got.aurc:.3g} (max-softmax: {1e3 * got.max_softmax_aurc:.3g})",
            f"  HP-Net       rejects {percent(got.rejected_by_hpnet)} before any classifier runs",
        ]
        if len(got.routes) > 1:
            use = ", ".join(f"{name} {percent(share)}" for name, share in got.routes.items())
            lines.append(f"  routes       {use}; cost {got.cost:.2f} on a budget of {got.budget:g}")
        return printable("\n".join([*lines, got.contradiction or got.guarantee]))


def _for_class(got: PromiseFigures) -> str:
    what = "missed" if got.kind == "max_miss" else "wrong"
    rate = percent(got.errors / max(got.images, 1))
    return f"  {what:<12} {got.label}: {rate} ({got.errors:,} of {got.images:,})"


def _worst_class(classes: Mapping[str, ClassFigures]) -> str:
    name, worst = max(classes.items(), key=lambda each: each[1].miss_rate or 0)
    if not worst.miss_rate:
        return "none is missed: no image was accepted as another class"
    return (
        f"{name}: {percent(worst.miss_rate)} missed ({worst.missed:,} of its {worst.images:,} "
        "images accepted as another class)"
    )


def unknown_labels(
    model_classes: Sequence[str], samples: Sequence[Sample], labels: Ints
) -> list[str]:
    """A note on classes that the model lacks. Raises if it has none of them."""
    names = sorted({samples[row].label for row in np.flatnonzero(labels < 0).tolist()})
    if (labels < 0).all():
        raise DatasetError(
            f"None of the data's labels, such as {names[0]!r}, is a class of the bundle, such as "
            f"{model_classes[0]!r}. Labels match by name."
        )
    note = (
        f"{(labels < 0).sum():,} images have a label that the bundle lacks, and count as errors "
        f"if accepted: {some(names)}."
    )
    return [note] if names else []


def evaluate(model: Model, policy: Policy, data: Path, group_by: str | None = None) -> Evaluation:
    manifest, seen = model.bundle.manifest, model.bundle.provenance
    held = datasets.held_out(data, seen, "evaluate", group_by=group_by, known=manifest.names)
    labels = labels_of(held.samples, manifest.classes, manifest.aliases)
    notes = [*held.notes, *unknown_labels(manifest.classes, held.samples, labels)]
    if held.calibrated_on:
        notes.append(
            f"The bundle was calibrated on {held.calibrated_on:,} of these images, so they are no "
            "independent check of its guarantee."
        )
    for note in notes:
        say(note)
    return Evaluation(
        model=model,
        policy=policy,
        source="images",
        samples=held.samples,
        records=record_samples(model.networks, held.samples, "Evaluating"),
        skipped=held.skipped,
        conflicts=held.conflicts,
        notes=notes,
        trained_on=held.trained_on,
        calibrated_on=held.calibrated_on,
    )


def starting_policy(
    model: Model, change: Intent | None = None
) -> tuple[Policy, Uncertifiable | None]:
    """The bundle's own policy or, with the refusal to raise, one to show its figures under."""
    intent = model.bundle.manifest.policy.updated(change or Intent())
    try:
        return model.resolve(intent), None
    except Uncertifiable as error:
        stand_in, path = model.resolve(intent.updated(Intent(reject_rate=0.1))), model.bundle.path
        source, out = shlex.quote(str(path)), shlex.quote(f"{path}-2")
        target = " ".join(promise.flag for promise in intent.promises)
        more = f"hpnet calibrate {source} NEW_IMAGES --add --out {out} {target}"
        advised = error.advised(f"To add labelled images to those that it has:\n  {more}")
        return stand_in, advised.with_way_out(path)


def usable_policy(model: Model, change: Intent) -> Policy:
    """A promise that is asked for here must hold. Where the bundle's own can't, a stand-in does."""
    policy, refusal = starting_policy(model, change)
    if refusal and change.promises:
        raise refusal
    if refusal:
        say(f"{refusal}\n{STAND_IN}")
    return policy
