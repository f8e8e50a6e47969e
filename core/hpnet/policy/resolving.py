"""From an intent to the threshold and price that carry it out."""

from collections.abc import Sequence
from decimal import ROUND_CEILING, Context

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from hpnet import certificate
from hpnet.arrays import Bools, Floats
from hpnet.certificate import DEPENDABLE, ROUND_TARGETS
from hpnet.errors import Uncertifiable
from hpnet.policy.forecast import Forecast, forecast
from hpnet.policy.intent import DEFAULT, Intent
from hpnet.policy.records import Evidence
from hpnet.policy.routing import choose, mean_cost, price_for


class Policy(BaseModel):
    """An intent resolved for one bundle and precision. Expectations come from validation."""

    model_config = ConfigDict(frozen=True)

    intent: Intent = Field(description="The goal and the budget that were asked for.")
    threshold: float = Field(description="Images with a greater hardness are rejected.")
    price: float = Field(
        description="What the chooser charges for a unit of cost, to keep the budget."
    )
    certified: bool = Field(
        description="Whether a target error is guaranteed. In a preview: whether it probably will."
    )
    error_bound: float | None = Field(
        description="On the error among accepted images, with 95% confidence. Not in previews."
    )
    expected_reject_rate: float = Field(description="The share of images that is rejected.")
    expected_error: float | None = Field(description="The share of accepted images that is wrong.")
    expected_cost: float = Field(description="Mean classifier cost, where the costliest is 1.")

    @property
    def guarantee(self) -> str:
        if self.error_bound is None or self.error_bound >= 1:
            return "No bound on the error holds at this threshold."
        # Rounded down, the sentence would promise more than was shown.
        bound = float(Context(prec=3, rounding=ROUND_CEILING).create_decimal(str(self.error_bound)))
        return (
            f"With 95% confidence, at most {percent(bound)} of the accepted images are wrong, "
            "on traffic like the calibration set."
        )


class TargetPreview(Policy):
    forecast: Forecast


class CurvePoint(BaseModel):
    threshold: float = Field(description="The greatest hardness that is accepted.")
    coverage: float = Field(description="The share of images that is accepted.")
    error: float = Field(description="The share of those that is wrong.")


def percent(rate: float) -> str:
    return f"{100 * rate:.3g}%"


class Routed:
    """The validation records as an intent's budget routes them."""

    def __init__(self, intent: Intent, evidence: Evidence, costs: Sequence[float]) -> None:
        self.intent, validation = DEFAULT.updated(intent), evidence.validation
        self.size, self.draw = len(evidence.calibration), evidence.draw
        self.price = price_for(intent.allowed_cost, validation.shortfall, costs)
        routes = choose(validation.shortfall, costs, self.price)
        self.cost = mean_cost(validation.shortfall, costs, self.price)
        self.hardness, self.wrong = validation.along(routes)

    def plan(self, target_error: float, size: int | None = None) -> certificate.Plan:
        size = size or self.size
        return certificate.plan(self.hardness, self.wrong, size, target_error, self.draw)

    def plain_threshold(self) -> float:
        if self.intent.reject_rate is None:
            assert self.intent.threshold is not None
            return self.intent.threshold
        share = np.array([1 - self.intent.reject_rate])
        return float(certificate.threshold_accepting(self.hardness, share)[0])

    def policy(self, threshold: float, certified: bool, error_bound: float | None) -> Policy:
        accepted, errors = _count(self.hardness, self.wrong, threshold)
        return Policy(
            intent=self.intent,
            threshold=threshold,
            price=self.price,
            certified=certified,
            error_bound=error_bound,
            expected_reject_rate=1 - accepted / len(self.hardness),
            expected_error=errors / accepted if accepted else None,
            expected_cost=self.cost,
        )


def rejects(hardness: Floats, threshold: float) -> Bools:
    """The one rule. In float64, as a reader of the answer's two numbers would compare them."""
    return hardness > np.float64(threshold)


def _count(hardness: Floats, wrong: Bools, threshold: float) -> tuple[int, int]:
    accepted = ~rejects(hardness, threshold)
    return int(accepted.sum()), int((accepted & wrong).sum())


def resolve(intent: Intent, evidence: Evidence, costs: Sequence[float]) -> Policy:
    """The policy to serve. Raises `Uncertifiable` rather than loosen a target."""
    routed = Routed(intent, evidence, costs)
    held = evidence.calibration
    hardness, wrong = held.along(choose(held.shortfall, costs, routed.price))
    if (target := intent.target_error) is None:
        threshold = routed.plain_threshold()
        accepted, errors = _count(hardness, wrong, threshold)
        return routed.policy(threshold, False, certificate.upper_bound(errors, accepted))

    def certify(target: float) -> float | None:
        return certificate.certify(hardness, wrong, routed.plan(target).sequence, target)

    if (certified := certify(target)) is not None:
        return routed.policy(certified, True, target)
    # One suggestion is picked on validation images. Checking that one costs no confidence.
    looser = (t for t in ROUND_TARGETS if t > target and routed.plan(t).chance >= DEPENDABLE)
    if (reachable := next(looser, None)) and certify(reachable) is None:
        reachable = None
    raise _refusal(routed, target, reachable)


def preview(intent: Intent, evidence: Evidence, costs: Sequence[float]) -> Policy:
    """What `resolve` is likely to give. Browsing costs no confidence: it reads only validation."""
    routed = Routed(intent, evidence, costs)
    if intent.target_error is None:
        return routed.policy(routed.plain_threshold(), False, None)
    threshold, spread = forecast(
        routed.hardness, routed.wrong, routed.size, intent.target_error, routed.draw
    )
    likely = routed.policy(threshold or 0, threshold is not None, None)
    return TargetPreview(**dict(likely), forecast=spread)


def curve(intent: Intent, evidence: Evidence, costs: Sequence[float]) -> list[CurvePoint]:
    """Risk against coverage on the validation images, at the intent's budget."""
    routed = Routed(intent, evidence, costs)
    thresholds = certificate.grid(routed.hardness)
    tally = certificate.tally(routed.hardness, routed.wrong, thresholds)
    return [
        CurvePoint(threshold=t, coverage=accepted / len(routed.hardness), error=errors / accepted)
        for t, accepted, errors in zip(thresholds, *tally, strict=True)
        if accepted
    ]


def _refusal(routed: Routed, target: float, reachable: float | None) -> Uncertifiable:
    # Never fewer than a data set's notes ask for, nor so few more that luck would decide again.
    fewest = max(certificate.images_wanted(target), 1.5 * routed.size)
    sizes = [int(float(f"{fewest * factor:.2g}")) for factor in (1, 1.5, 2, 3, 5, 10, 20)]
    enough = next((n for n in sizes if routed.plan(target, n).chance >= DEPENDABLE), None)
    total = enough or sizes[0]
    need = f"about {total - routed.size:,} more calibration images, {total:,} in all"
    if not enough:  # the validation images are too few to tell, or too often wrong
        short = routed.size < certificate.images_wanted(target)
        need = f"{need}, and maybe a better model" if short else "a better model"
    reach = f" {percent(reachable)} can be certified." if reachable else ""
    return Uncertifiable(
        f"A target error of {percent(target)} can't be certified on {routed.size:,} calibration "
        f"images: it needs {need}.{reach}",
        reachable,
    )
