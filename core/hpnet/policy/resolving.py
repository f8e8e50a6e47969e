"""From an intent to the thresholds and price that carry it out."""

from collections.abc import Sequence

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from hpnet import certificate
from hpnet.arrays import Bools, Floats
from hpnet.certificate import BELOW_ONE, DEPENDABLE, ROUND_TARGETS
from hpnet.errors import Uncertifiable
from hpnet.policy.forecast import Forecast, forecast
from hpnet.policy.intent import DEFAULT, Intent
from hpnet.policy.promises import Promise, check_classes, percent
from hpnet.policy.ranking import Ranking
from hpnet.policy.records import Answered, Evidence, Records
from hpnet.policy.routing import choose, mean_cost, price_for


class Policy(BaseModel):
    """An intent resolved for one bundle and precision. Expectations come from validation."""

    model_config = ConfigDict(frozen=True)

    intent: Intent = Field(description="The goal and the budget that were asked for.")
    threshold: float = Field(description="Images with a greater hardness are rejected.")
    thresholds: dict[str, float] = Field(
        {}, description="By answer, under promises for a class. `threshold` is then the greatest."
    )
    price: float = Field(
        description="What the chooser charges for a unit of cost, to keep the budget."
    )
    certified: bool = Field(
        description="Whether the promises are guaranteed. In a preview: whether that is likely."
    )
    error_bound: float | None = Field(
        description="On the error among accepted images, with 95% confidence. Not in previews."
    )
    expected_reject_rate: float = Field(description="The share of images that is rejected.")
    expected_error: float | None = Field(description="The share of accepted images that is wrong.")
    expected_cost: float = Field(description="Mean classifier cost, where the costliest is 1.")

    @property
    def promises(self) -> list[Promise]:
        """Those that were certified, or else the bound that a plain goal has earned."""
        if self.certified:
            return self.intent.promises
        bound = self.error_bound
        return [] if bound is None or bound >= 1 else [Promise("target_error", "", bound)]

    @property
    def guarantee(self) -> str:
        if not self.promises:
            return "No bound on the error holds at this threshold."
        promises = ", and ".join(map(str, self.promises))
        return f"With 95% confidence, {promises}, on traffic like the calibration set."

    @property
    def limits(self) -> str:
        if not self.thresholds:
            return f"threshold {self.threshold:.8g}"
        low = min(self.thresholds.values())
        return f"a threshold for each answer, from {low:.3g} to {self.threshold:.3g}"

    def threshold_for(self, answer: str) -> float:
        return self.thresholds.get(answer, self.threshold)

    def accepts(self, answered: Answered, classes: Sequence[str]) -> Bools:
        thresholds = np.array([self.threshold_for(name) for name in classes])
        return ~rejects(answered.hardness, thresholds[answered.answers])


class TargetPreview(Policy):
    forecast: Forecast


class CurvePoint(BaseModel):
    threshold: float = Field(description="The greatest hardness that is accepted.")
    coverage: float = Field(description="The share of images that is accepted.")
    error: float = Field(description="The share of those that is wrong.")


class Routed:
    """The validation records as an intent's budget routes them, and its promises rank them."""

    def __init__(self, intent: Intent, evidence: Evidence, costs: Sequence[float]) -> None:
        check_classes(intent.promises, evidence.classes)
        self.intent, validation = DEFAULT.updated(intent), evidence.validation
        self.size, self.draw, self.delta = len(evidence.calibration), evidence.draw, evidence.delta
        self.price = price_for(intent.allowed_cost, validation.shortfall, costs)
        self.cost = mean_cost(validation.shortfall, costs, self.price)
        self._costs = costs
        self.answered = answered = self.route(validation)
        self.ranking = Ranking.fit(intent.promises, answered, evidence.classes, self.size)
        self.scores = self.ranking.scores(answered)
        self.risks = self.ranking.risks(answered, self.delta)

    def route(self, records: Records) -> Answered:
        return records.answered(choose(records.shortfall, self._costs, self.price))

    def plan(self, size: int | None = None) -> certificate.Plan:
        return certificate.plan(self.scores, self.risks, size or self.size, self.draw)

    def certify(self, held: Answered) -> float | None:
        if not self.risks:
            return BELOW_ONE
        scores, risks = self.ranking.scores(held), self.ranking.risks(held, self.delta)
        return certificate.certify(scores, risks, self.plan().sequence)

    def plain_threshold(self) -> float:
        if self.intent.reject_rate is None:
            assert self.intent.threshold is not None
            return self.intent.threshold
        share = np.array([1 - self.intent.reject_rate])
        return float(certificate.threshold_accepting(self.scores, share)[0])

    def policy(self, cut: float, certified: bool, error_bound: float | None) -> Policy:
        accepted, errors = _count(self.scores, self.answered.wrong, cut)
        thresholds = self.ranking.thresholds(cut)
        return Policy(
            intent=self.intent,
            threshold=max(thresholds.values(), default=cut),
            thresholds=thresholds,
            price=self.price,
            certified=certified,
            error_bound=error_bound,
            expected_reject_rate=1 - accepted / len(self.scores),
            expected_error=errors / accepted if accepted else None,
            expected_cost=self.cost,
        )


def rejects(hardness: Floats, threshold: float | Floats) -> Bools:
    """The one rule. In float64, as a reader of the answer's two numbers would compare them."""
    return hardness > np.asarray(threshold, np.float64)


def _count(hardness: Floats, wrong: Bools, threshold: float) -> tuple[int, int]:
    accepted = ~rejects(hardness, threshold)
    return int(accepted.sum()), int((accepted & wrong).sum())


def resolve(intent: Intent, evidence: Evidence, costs: Sequence[float]) -> Policy:
    """The policy to serve. Raises `Uncertifiable` rather than loosen a promise."""
    routed = Routed(intent, evidence, costs)
    held = routed.route(evidence.calibration)
    if not intent.promises:
        threshold = routed.plain_threshold()
        accepted, errors = _count(held.hardness, held.wrong, threshold)
        return routed.policy(
            threshold, False, certificate.upper_bound(errors, accepted, routed.delta)
        )
    if (cut := routed.certify(held)) is not None:
        return routed.policy(cut, True, intent.target_error)

    failed = _failed(routed, held)
    if failed.label:
        raise Uncertifiable(_class_refusal(routed, failed, held))
    # One suggestion is picked on validation images. Checking that one costs no confidence.
    targets = (Intent(target_error=target) for target in ROUND_TARGETS if target > failed.rate)
    looser = (Routed(intent.updated(target), evidence, costs) for target in targets)
    likely = next((each for each in looser if each.plan().chance >= DEPENDABLE), None)
    reachable = likely.intent.target_error if likely and likely.certify(held) is not None else None
    raise Uncertifiable(_target_refusal(routed, failed.rate, reachable), reachable)


def preview(intent: Intent, evidence: Evidence, costs: Sequence[float]) -> Policy:
    """What `resolve` is likely to give. Browsing costs no confidence: it reads only validation."""
    routed = Routed(intent, evidence, costs)
    if not intent.promises:
        return routed.policy(routed.plain_threshold(), False, None)
    if not routed.risks:
        return routed.policy(BELOW_ONE, True, None)
    cut, spread = forecast(routed.scores, routed.risks, routed.size, routed.draw)
    return TargetPreview(**dict(routed.policy(cut or 0, cut is not None, None)), forecast=spread)


def curve(intent: Intent, evidence: Evidence, costs: Sequence[float]) -> list[CurvePoint]:
    """Risk against coverage on the validation images, at the intent's budget."""
    answered = Routed(Intent(budget=intent.budget), evidence, costs).answered
    thresholds = certificate.grid(answered.hardness)
    tally = certificate.tally(answered.hardness, answered.wrong, thresholds)
    return [
        CurvePoint(threshold=t, coverage=accepted / len(answered.labels), error=errors / accepted)
        for t, accepted, errors in zip(thresholds, *tally, strict=True)
        if accepted
    ]


def _failed(routed: Routed, held: Answered) -> Promise:
    """The promise that is furthest from passing, at the best threshold for it."""
    ranking, sequence = routed.ranking, routed.plan().sequence
    excess = []
    for risk in ranking.risks(held):
        images, errors = risk.tally(ranking.scores(held), sequence)
        bounds = np.array(list(map(certificate.upper_bound, errors, images))) / risk.rate
        excess.append((bounds[0] > 1, bounds.min()))
    return ranking.promises[excess.index(max(excess))]


def _size_needed(routed: Routed, wanted: float, factors: Sequence[float]) -> tuple[int, bool]:
    """How many calibration images to ask for, and whether rehearsals certify with that many."""
    # Never fewer than a data set's notes ask for, nor so few more that luck would decide again.
    fewest = max(wanted, 1.5 * routed.size)
    sizes = [int(float(f"{fewest * factor:.2g}")) for factor in factors]
    enough = next((n for n in sizes if routed.plan(n).chance >= DEPENDABLE), None)
    return enough or sizes[0], enough is not None


def _target_refusal(routed: Routed, target: float, reachable: float | None) -> str:
    wanted = certificate.images_wanted(target)
    total, enough = _size_needed(routed, wanted, (1, 1.5, 2, 3, 5, 10, 20))
    need = f"about {total - routed.size:,} more calibration images, {total:,} in all"
    if not enough:  # the validation images are too few to tell, or too often wrong
        need = f"{need}, and maybe a better model" if routed.size < wanted else "a better model"
    others = " beside the promises for classes" if len(routed.risks) > 1 else ""
    reach = f" {percent(reachable)} can be certified." if reachable else ""
    return (
        f"A target error of {percent(target)} can't be certified{others} on {routed.size:,} "
        f"calibration images: it needs {need}.{reach}"
    )


def _class_refusal(routed: Routed, promise: Promise, held: Answered) -> str:
    risk = promise.risk(held, routed.ranking.classes)
    have, least = len(held.labels[risk.among]), certificate.images_needed(promise.rate)
    share = max(have, 1) / max(routed.size, 1)
    # One class has too few validation images for rehearsals of a larger size to mean much.
    total, enough = _size_needed(routed, 2 * least / share, (1, 1.5, 2, 3))
    if enough:
        advice = (
            f"Add a random sample of about {total - routed.size:,} images of all classes, to have "
            f"about {total * share:,.0f}."
        )
    elif have < least:
        advice = (
            f"Add a random sample of at least {(least - have) / share:,.0f} images of all classes. "
            "It may need many more, or a better model."
        )
    else:
        advice = "With this model's errors it needs many more, or else a better model."
    if risk.suspects is not None and (suspects := risk.suspects.sum()):
        advice += f" {suspects:,} without a label count as misses if accepted; label those first."
    which = "of" if promise.kind == "max_miss" else "that are answered"
    return (
        f"The promise that {promise} can't be certified on {have:,} calibration images {which} "
        f'"{promise.label}". It needs {least:,} even if none is an error. {advice}'
    )
