"""What the default command, `--thorough` and a ResNet-50 classifier leave to people.

    python -m benchmarks.rejection.cascade WORK --flowers DIR --trashnet DIR --elpv DIR

Bundles and results are kept in WORK, so a second run only does what is missing.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.runs import print_table, trained, with_test_split
from hpnet.bundle.files import Bundle
from hpnet.errors import Uncertifiable
from hpnet.policy.resolving import resolve

TARGETS = {"flowers": "2%", "trashnet": "5%", "elpv": "5%"}
FLAGS = {"default": [], "thorough": ["--thorough"], "resnet": ["--classifier", "resnet50.a1_in1k"]}
RESAMPLES = 100


def refusals(bundle):
    """How many resampled calibration sets are refused the bundle's target outright."""
    manifest, random, refused = bundle.manifest, np.random.default_rng(0), 0
    evidence = bundle.evidence(manifest.precisions[0])
    for _ in range(RESAMPLES):
        rows = random.integers(len(evidence.calibration), size=len(evidence.calibration))
        resampled = replace(evidence, calibration=evidence.calibration[rows])
        try:
            resolve(manifest.policy, resampled, manifest.costs)
        except Uncertifiable:
            refused += 1
    return refused


def row(name, data, recipe, seed, work):
    def figures(recipe):
        flags = "--target-error", TARGETS[name], "--seed", seed, *FLAGS[recipe]
        return trained(data, work / f"{name}-{recipe}-{seed}", *flags)

    # The default's last classifier, alone, is a linear probe of DINOv2-small's class token.
    baseline, got = figures("default")["max_softmax_aurc"], figures(recipe)
    bundle = Bundle.open(work / f"{name}-{recipe}-{seed}")
    manifest = bundle.manifest
    return [
        *(f"{name} at {TARGETS[name]}", recipe, seed),
        f"{got['coverage']:.1%}" if got["certified"] else "refused",
        f"{got['selective_error']:.1%}",
        f"{1000 * got['aurc']:.1f} ({got['aurc'] / baseline:.2f})",
        got["budget"],
        f"{manifest.hpnet.milliseconds + got['cost'] * manifest.routes[-1].milliseconds:.1f}",
        refusals(bundle),
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    for name in TARGETS:
        parser.add_argument(f"--{name}", type=Path)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--recipes", nargs="+", choices=FLAGS, default=list(FLAGS))
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    given = {name: vars(args)[name] for name in TARGETS if vars(args)[name]}
    if args.trashnet:
        given["trashnet"] = with_test_split(args.trashnet, args.work)
    rows = [
        row(name, data, recipe, seed, args.work)
        for recipe in args.recipes
        for name, data in given.items()
        for seed in args.seeds
    ]
    header = ["Data", "Recipe", "Seed", "Coverage", "Error", "AURC x 1000 (over max-softmax)"]
    print_table([*header, "Budget", "ms in networks", f"Refused of {RESAMPLES}"], rows)


if __name__ == "__main__":
    main()
