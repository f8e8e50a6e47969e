"""Accuracy against cost: the chooser, random routing, deferral by confidence, and the oracle.

    python -m benchmarks.rejection.routing WORK --flowers DIR --trashnet DIR --imagenet DIR

Bundles are kept in WORK, and shared with benchmarks/rejection/recipes.py.
"""

import argparse
from pathlib import Path

import numpy as np

from benchmarks.runs import print_table, trained, with_test_split
from hpnet.bundle.files import pack
from hpnet.errors import Uncertifiable
from hpnet.inference.model import Model
from hpnet.policy.intent import Intent
from hpnet.policy.records import Records
from hpnet.policy.resolving import rejects
from hpnet.policy.routing import choose, price_for
from hpnet_training import datasets
from hpnet_training.bundling.records import record_samples

BUDGETS = (0.2, 0.3, 0.4, 0.6, 1.0)
RESNET = "resnet50.a1_in1k"


def unseen_records(model, data):
    """The test split's. Without one, the calibration split's: no routing is fitted on it."""
    kept = Path(f"{model.bundle.path}-test.npz")
    if not kept.exists():
        test = datasets.load(data).test
        held = record_samples(model.networks, test, "Test") if test else model.evidence.calibration
        kept.write_bytes(pack(vars(held)))
    return Records(**np.load(kept))


def coverage(model, test, routes, budget, target):
    try:
        policy = model.resolve(Intent(target_error=target, budget=budget))
    except Uncertifiable:
        return "none"
    return f"{1 - rejects(test.along(routes)[0], policy.threshold).mean():.1%}"


def show(name, model, test, target):
    validation, costs = model.evidence.validation, model.bundle.manifest.costs
    cheap, costly = (test.answers == test.labels[:, None]).T
    rows = []
    for budget in BUDGETS:
        routes = choose(test.shortfall, costs, price_for(budget, validation.shortfall, costs))
        unsure = test.confidence[:, 0] <= np.quantile(validation.confidence[:, 0], budget)
        accuracies = [
            np.where(routes, costly, cheap).mean(),
            budget * costly.mean() + (1 - budget) * cheap.mean(),
            np.where(unsure | (budget == 1), costly, cheap).mean(),
            cheap.mean() + min(budget, (costly & ~cheap).mean()),
        ]
        # The price comes from one sample and is spent on another: two standard errors of both.
        margin = 2 * np.sqrt(budget * (1 - budget) * (1 / len(test) + 1 / len(validation)))
        rows.append([budget, f"{routes.mean():.3f} ± {margin:.3f}"])
        rows[-1] += [f"{each:.1%}" for each in accuracies]
        rows[-1].append(coverage(model, test, routes, budget, target))
    alone = np.mean(test.own_answers[:, -1] == test.labels)
    print(
        f"{name}, {len(test)} images: the classifier alone {alone:.1%}, the HP-Net alone "
        f"{cheap.mean():.1%}, default budget {model.bundle.manifest.policy.budget}\n"
    )
    header = ["Budget", "Spent", "Chooser", "Random", "Confidence", "Oracle"]
    print_table([*header, f"Coverage at {target:.0%}"], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    for name in ("flowers", "trashnet", "imagenet"):
        parser.add_argument(f"--{name}", type=Path)
    parser.add_argument("--kinds", nargs="+", default=["resnet", "default"])
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)

    jobs = []
    for name, target in [("flowers", 0.02), ("trashnet", 0.05)]:
        if data := vars(args)[name]:
            data = with_test_split(data, args.work) if name == "trashnet" else data
            for kind in args.kinds:
                flags = ["--classifier", RESNET] if kind == "resnet" else []
                jobs.append((f"{name}-{kind}-0", data, target, ["--target-error", "2%", *flags]))
    if args.imagenet:
        flags = ["--classifier", RESNET, "--labels", args.imagenet / "synset_words.txt"]
        jobs.append(("imagenet-wrapped-0", args.imagenet, 0.1, flags))
    for name, data, target, flags in jobs:
        trained(data, args.work / name, *flags)
        model = Model.load(args.work / name)
        show(name, model, unseen_records(model, data), target)


if __name__ == "__main__":
    main()
