"""The experiments of "Towards Realistic Predictors", and the page that reports them.

    python -m benchmarks.paper.reproduce WORK --mnist DIR --fashion DIR

Run it again to resume, or once for each core or GPU at the same time: they share the work.
"""

import argparse
import shutil
import sys
from contextlib import suppress
from dataclasses import replace
from fnmatch import fnmatch
from itertools import product
from pathlib import Path

import numpy as np
from filelock import FileLock, Timeout

from benchmarks.paper import data, report
from benchmarks.paper.experiments import EXPERIMENTS, SCHEDULES
from benchmarks.paper.fitting import conduct
from benchmarks.paper.recorded import PUBLISHED
from hpnet.errors import HpnetError
from hpnet_training.progress import say
from hpnet_training.run import Run


def complete(experiment, seed, source, args):
    """Leave every image's scores in WORK, unless they are there or another process is at it."""
    stem = args.work / f"{experiment.name}-{seed}"
    scores, epochs, size = Path(f"{stem}.npz"), experiment.schedule.epochs, experiment.size or 0
    with suppress(Timeout), FileLock(f"{stem}.lock", blocking=False):
        if scores.exists():
            with np.load(scores) as kept:
                if (kept.get("epochs", epochs), kept.get("size", size)) != (epochs, size):
                    sys.exit(f"{scores} has other epochs or another size. Give another WORK.")
            return
        say(stem.name)
        dataset, checkpoints = data.read(experiment.data, source), Path(f"{stem}.work")
        run = Run.start(checkpoints / f"{epochs}-{size}", args.device, seed)
        arrays = conduct(experiment, dataset, run) | {"epochs": epochs, "size": size}
        with Path(f"{stem}.partial").open("wb") as file:
            np.savez_compressed(file, **arrays)
        Path(file.name).replace(scores)
        shutil.rmtree(checkpoints, ignore_errors=True)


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
    parser.add_argument("--publish", action="store_true", help="write the page into docs/")
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    sources = {name: vars(args)[name] for name in SCHEDULES if vars(args)[name]}

    for seed, each in product(args.seeds, EXPERIMENTS):
        if each.data in sources and any(fnmatch(each.name, pattern) for pattern in args.only):
            if args.full:
                each = replace(each, epochs=None, size=None)
            each = replace(each, epochs=args.epochs or each.epochs, size=args.size or each.size)
            complete(each, seed, sources[each.data], args)
    with FileLock(args.work / "report.lock"):
        print(report.write(args.work, sources, args.work, args.work / PUBLISHED.name))
        if args.publish:  # of the data sets' images, only Fashion-MNIST's may go into the project
            shown = {name: path for name, path in sources.items() if name == "fashion"}
            print(report.write(args.work, shown, Path(__file__).parents[2] / "docs", PUBLISHED))


if __name__ == "__main__":
    try:
        main()
    except (HpnetError, FileNotFoundError) as error:
        sys.exit(str(error))
