"""What certifying a target will probably give, judged from validation images alone."""

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from hpnet import certificate
from hpnet.arrays import Bools, Floats

_QUANTILES = (0.025, 0.5, 0.975)


class Forecast(BaseModel):
    """The range of reject rates in 95% of rehearsals. One that certifies nothing counts as 1."""

    model_config = ConfigDict(frozen=True)

    reject_rate_low: float = Field(description="If the calibration images turn out easy.")
    reject_rate_high: float = Field(description="If they turn out hard.")


def forecast(
    hardness: Floats,
    wrong: Bools,
    size: int,
    target_error: float,
    draw: certificate.Draw = certificate.smooth_draws,
) -> tuple[float | None, Forecast]:
    """The median threshold for `size` calibration images, or None if most rehearsals fail.

    From any one start, a stricter target never reaches further. Each quantile is taken from the
    start that is best for it, which keeps that order where the plan's choice of start would not.
    """
    thresholds = certificate.grid(hardness)
    accepted, _ = certificate.tally(hardness, wrong, thresholds)
    reached = certificate.rehearse(draw(hardness, wrong, thresholds, size), target_error)
    worst, median, best = np.quantile(reached, _QUANTILES, axis=0, method="lower").max(axis=1)
    rejected = 1 - np.append(accepted, 0) / len(hardness)  # a failure's -1 finds the 0
    threshold = float(thresholds[median]) if median >= 0 else None
    return threshold, Forecast(reject_rate_low=rejected[best], reject_rate_high=rejected[worst])
