"""Promises for one class on ELPV, and MAPIE's risk control on the same scores.

    python -m benchmarks.rejection.class_promises train ELPV WORK
    python -m benchmarks.rejection.class_promises compare BUNDLE...    # needs `pip install mapie`

`compare` takes a bundle's validation and calibration records as all the traffic there is, so the
true rates of any thresholds are plain counts. Both methods get the same draws from it.
"""

import sys
import warnings
from contextlib import suppress
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np

from benchmarks.runs import trained
from hpnet.bundle.files import Bundle
from hpnet.errors import Uncertifiable
from hpnet.policy.intent import Intent
from hpnet.policy.records import Records
from hpnet.policy.resolving import resolve

TARGET, MISS, DRAWS = 0.1, 0.05, 20
DEFECT = 0
METHODS = ("hpnet", "bonferroni_holm", "split_fixed_sequence")


def train(data, work):
    for seed in "012":
        flags = ["--target-error", "10%", "--max-miss", "defect=5%", "--seed", seed]
        got = trained(data, Path(work) / f"elpv-promises-{seed}", *flags)
        rates = got["coverage"], got["selective_error"], got["classes"]["defect"]["miss_rate"]
        cells = [seed, *(f"{rate:.1%}" for rate in rates), got["budget"], got["certified"]]
        print("|", " | ".join(map(str, cells)), "|", flush=True)


def costliest(records):
    return records.answered(np.full(len(records), -1))


def by_hpnet(evidence, costs):
    with suppress(Uncertifiable):
        policy = resolve(Intent(target_error=TARGET, max_miss={"defect": MISS}), evidence, costs)
        return list(policy.thresholds.values())


def by_mapie(evidence, method):
    """A threshold for each answer, from a grid of 20 by 20 quantiles of the validation scores."""
    from mapie.risk_control import BinaryClassificationController, BinaryRisk

    def predict(images, *thresholds):
        hardness, answers = images.T
        return np.where(hardness <= np.take(thresholds, answers.astype(int)), answers, np.nan)

    def table(answered):
        return np.column_stack([answered.hardness, answered.answers]), answered.labels

    def wrong(labels, said):
        return ~np.isnan(said) & (said != labels)

    seen = costliest(evidence.validation)
    sides = [seen.hardness[(seen.answers == each) & (seen.hardness < 1)] for each in (0, 1)]
    grid = product(*(np.quantile(side, np.arange(1, 21) / 20) for side in sides))
    controller = BinaryClassificationController(
        predict,
        risk=[
            BinaryRisk(wrong, lambda _, said: ~np.isnan(said), False),
            BinaryRisk(wrong, lambda labels, _: labels == DEFECT, False),
        ],
        target_level=[TARGET, MISS],
        confidence_level=0.95,
        best_predict_param_choice="abstention_rate",
        list_predict_params=np.array(list(grid)),
        fwer_method=method,
    )
    with warnings.catch_warnings(action="ignore"):  # it warns where it certifies nothing
        if method == "split_fixed_sequence":
            controller.learn_fixed_sequence_order(*table(seen))
        return controller.calibrate(*table(costliest(evidence.calibration))).best_predict_param


def outcome(world, thresholds):
    """Coverage, whether it was refused, and whether a promise is broken."""
    if thresholds is None:
        return 0, True, False
    kept = world.hardness <= np.take(thresholds, world.answers)
    wrong, defects = kept & world.wrong, world.labels == DEFECT
    return kept.mean(), False, wrong.sum() > TARGET * kept.sum() or wrong[defects].mean() > MISS


def compare(*bundles):
    random, outcomes = np.random.default_rng(0), []
    for bundle in map(Bundle.open, bundles):
        own = bundle.evidence("float32")
        pool = Records.join([own.validation, own.calibration])
        for _ in range(DRAWS):
            sizes = {name: len(getattr(own, name)) for name in ("validation", "calibration")}
            drawn = replace(own, **{k: pool[random.choice(len(pool), n)] for k, n in sizes.items()})
            theirs = (by_mapie(drawn, method) for method in METHODS[1:])
            found = [by_hpnet(drawn, bundle.manifest.costs), *theirs]
            outcomes.append([outcome(costliest(pool), each) for each in found])
    for method, means in zip(METHODS, np.mean(outcomes, axis=0), strict=True):
        print("|", method, "|", " | ".join(f"{mean:.1%}" for mean in means), "|")


if __name__ == "__main__":
    {"train": train, "compare": compare}[sys.argv[1]](*sys.argv[2:])
