"""The experiments of "Towards Realistic Predictors", and the page that reports them.

    python benchmarks/reproduce.py WORK --mnist DIR --fashion DIR --flowers DIR

Run it again to resume, or once for each core or GPU at the same time: they share the work.
"""

import argparse
from contextlib import suppress
from dataclasses import replace
from fnmatch import fnmatch
from pathlib import Path

import numpy as np
from filelock import FileLock, Timeout

from hpnet.model import Model
from hpnet.routing import choose, price_for
from hpnet_training.progress import say
from hpnet_training.recording import record_samples
from hpnet_training.run import Run
from paper import data
from paper.experiments import DEFAULT, EXPERIMENTS, SCHEDULES
from paper.fitting import conduct
from runs import trained


def default_recipe(source, bundle, samples, seed):
    """The served files' scores. Its reject rates are quantiles of the validation images."""
    trained(source, bundle, "--target-error", "2%", "--seed", seed)
    model = Model.load(bundle)
    manifest, validation = model.bundle.manifest, model.evidence.validation
    price = price_for(manifest.policy.budget, validation.shortfall, manifest.costs)
    (reference, _), (hardness, wrong) = (
        each.along(choose(each.shortfall, manifest.costs, price))
        for each in (validation, record_samples(model.networks, samples, "Testing"))
    )
    return {"train hardness": reference, "test hardness": hardness, "F test rank": wrong * 1}


def scores(experiment, seed, source, stem, device):
    dataset = data.read(experiment.data, source)
    if experiment.classifier == DEFAULT:
        return default_recipe(source, stem, dataset.test, seed)
    run = Run.start(stem, device, seed)
    arrays = conduct(experiment, dataset, run)
    return arrays | {"epochs": experiment.schedule.epochs, "size": experiment.size or 0}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    for name in SCHEDULES:
        parser.add_argument(f"--{name}", type=Path, metavar="DIR")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--only", nargs="+", default=["*"], help="such as 'mnist-lenet5*'")
    parser.add_argument("--full", action="store_true", help="the paper's epochs and image size")
    parser.add_argument("--epochs", type=int, help="for a brief trial")
    parser.add_argument("--size", type=int, help="for a brief trial")
    parser.add_argument("--device", default="auto")
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)

    for seed in args.seeds:
        for each in EXPERIMENTS:
            source = vars(args)[each.data]
            if not (source and any(fnmatch(each.name, pattern) for pattern in args.only)):
                continue
            if args.full:
                each = replace(each, epochs=None, size=None)
            each = replace(each, epochs=args.epochs or each.epochs, size=args.size or each.size)
            stem = args.work / f"{each.name}-{seed}"
            with suppress(Timeout), FileLock(f"{stem}.lock", blocking=False):
                if not stem.with_suffix(".npz").exists():
                    say(stem.name)
                    arrays = scores(each, seed, source, stem, args.device)
                    with stem.with_suffix(".partial").open("wb") as file:
                        np.savez_compressed(file, **arrays)
                    Path(file.name).replace(stem.with_suffix(".npz"))


if __name__ == "__main__":
    main()
