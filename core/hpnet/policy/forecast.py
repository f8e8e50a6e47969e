"""What certifying a target will probably give, judged from validation images alone."""

from collections.abc import Sequence

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from hpnet import certificate
from hpnet.arrays import Floats

_QUANTILES = (0.025, 0.5, 0.975)


class Forecast(BaseModel):
    """The range of reject rates in 95% of rehearsals. One that certifies nothing counts as 1."""

    model_config = ConfigDict(frozen=True)

    reject_rate_low: float = Field(description="If the calibration images turn out easy.")
    reject_rate_high: float = Field(description="If they turn out hard.")


def forecast(
    hardness: Floats,
    risks: Sequence[certificate.Risk],
    size: int,
    draw: certificate.Draw = certificate.smooth_draws,
) -> tuple[float | None, Forecast]:
    """The median threshold for `size` calibration images, or None if most rehearsals fail.

    From any one start, a stricter target never reaches further. Each quantile is taken from the
    start that is best for it, which keeps that order where the plan's choice of start would not.
    """
    thresholds = certificate.grid(hardness)
    reached = certificate.rehearse(hardness, risks, thresholds, size, draw)
    worst, median, best = np.quantile(reached, _QUANTILES, axis=0, method="lower").max(axis=1)
    # A failure's -1 finds the 0.
    rejected = 1 - np.append(certificate.coverages(hardness, thresholds), 0)
    threshold = float(thresholds[median]) if median >= 0 else None
    return threshold, Forecast(reject_rate_low=rejected[best], reject_rate_high=rejected[worst])
