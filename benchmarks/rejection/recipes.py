"""The default recipe beside the paper's, max-softmax and a plain ensemble, on served ONNX files.

    python -m benchmarks.rejection.recipes WORK --fashion DIR --flowers DIR --trashnet DIR

Bundles and results are kept in WORK, so a second run only does what is missing.
"""

import argparse
import io
import json
from collections import Counter
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.stats import binomtest, gmean

from benchmarks.rejection.empty_frames import empty_frames
from benchmarks.runs import print_table, trained, with_test_split
from hpnet import Predictor, certificate
from hpnet.errors import Uncertifiable
from hpnet.inference.cores import batched, parallel_map
from hpnet.inference.decision import record
from hpnet.inference.model import Model
from hpnet.policy.intent import Intent
from hpnet.policy.records import Records
from hpnet.policy.routing import choose, price_for
from hpnet_training import datasets
from hpnet_training.bundling.aurc import aurc, max_softmax
from hpnet_training.bundling.records import labels_of

TARGETS = (0.01, 0.02, 0.05)
# The paper trains for 50 to 100 epochs, which is days on a CPU.
PAPER_FLAGS = {
    "fashion": ["--epochs", 5],
    "flowers": ["--epochs", 3],
    "trashnet": ["--epochs", 3, "--size", 112],
}
DEFAULT_FLAGS = {"fashion": ["--no-int8"]}  # as the starter bundle is made


def run(model, samples):
    """The images' records, and the (doubt, wrong) of the two networks' mean softmax."""
    networks, classes = model.networks, model.bundle.manifest.classes

    def some(batch):
        seen, *routes = networks.outputs([networks.decode(sample.read()) for sample in batch])
        labels = labels_of(batch, classes)
        mean = np.mean([said.get("unblended", said["probabilities"]) for said in routes], axis=0)
        made = record(labels, seen, routes, np.zeros(len(classes), bool))
        return made, 1 - mean.max(axis=1), mean.argmax(axis=1) != labels

    records, *ensemble = zip(
        *parallel_map(some, batched(samples, networks.batch_size)), strict=True
    )
    return Records.join(records), tuple(map(np.concatenate, ensemble))


def figures(validation, calibration, test, own_scale=False):
    """Each argument is (hardness, wrong). Every method is certified by the product's own test."""
    result = {"accuracy": 1 - test[1].mean(), "aurc": aurc(*test)}
    for target in TARGETS:
        planned, tested = (
            [certificate.Risk(target, each[1])] for each in (validation, calibration)
        )
        sequence = certificate.plan(validation[0], planned, len(calibration[0])).sequence
        if own_scale:  # no validation scores of its own: test at the same coverages
            shares = (validation[0] <= sequence[:, None]).mean(axis=1)
            sequence = certificate.threshold_accepting(test[0], shares)
        threshold = certificate.certify(calibration[0], tested, sequence)
        result[str(target)] = 0 if threshold is None else np.mean(test[0] <= threshold)
    return result


def compare(model, dataset, recipe):
    evidence, manifest = model.evidence, model.bundle.manifest
    test, ensemble = run(model, dataset.test)
    splits = evidence.validation, evidence.calibration, test

    def routed(budget):
        price = price_for(budget, evidence.validation.shortfall, manifest.costs)
        return figures(*(s.along(choose(s.shortfall, manifest.costs, price)) for s in splits))

    if recipe == "paper":
        return {"paper": routed(1)}
    softmax = [max_softmax(each) for each in splits]
    return {
        "default": routed(manifest.policy.budget) | {"budget": manifest.policy.budget},
        "default, no routing": routed(1),
        "max-softmax": figures(*softmax),
        "ensemble": figures(softmax[0], run(model, dataset.calibration)[1], ensemble, True),
    }


def saved_again(sample):
    buffer = io.BytesIO()
    Image.open(io.BytesIO(sample.read())).save(buffer, "JPEG", quality=60)
    return buffer.getvalue()


def stress(model, dataset, strangers):
    """The bundle under its own policy, or rejecting 10% where 2% could not be certified."""
    intent = model.bundle.manifest.policy
    try:
        predictor = Predictor(model, model.resolve(intent))
    except Uncertifiable:
        predictor = Predictor(model, model.resolve(intent.updated(Intent(reject_rate=0.1))))

    def reasons(images):
        return dict(Counter(each.reason or "accepted" for each in predictor.predict_many(images)))

    def errors(images):
        answers = list(predictor.predict_many(images))
        pairs = zip(answers, dataset.test, strict=True)
        wrong = [answer.label != sample.label for answer, sample in pairs if answer.label]
        return {
            "accepted": len(wrong),
            "wrong": sum(wrong),
            "p": binomtest(sum(wrong), len(wrong), 0.02, "greater").pvalue,
            "rejected by the HP-Net": sum(a.reason in ("hard", "unfamiliar") for a in answers),
        }

    result = {
        "certified": predictor.policy.certified,
        "empty frames": reasons(empty_frames()),
        "test": errors(sample.read() for sample in dataset.test),
    }
    if strangers:
        result |= {
            "strangers": reasons(strangers),
            "JPEG 60": errors(map(saved_again, dataset.test)),
        }
    return result


def measure(name, data, recipe, seed, work, strangers):
    out = work / f"{name}-{recipe}-{seed}"
    kept = Path(f"{out}-figures.json")
    if not kept.exists():
        flags = PAPER_FLAGS[name] if recipe == "paper" else DEFAULT_FLAGS.get(name, [])
        trained(data, out, "--recipe", recipe, "--target-error", "2%", "--seed", seed, *flags)
        model, dataset = (
            Model.load(out),
            datasets.load(data, seed=seed, promises=Intent(target_error=0.02).promises),
        )
        result = {"methods": compare(model, dataset, recipe)}
        if recipe == "default":
            result["stress"] = stress(model, dataset, strangers)
        kept.write_text(json.dumps(result))
    return json.loads(kept.read_text())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    for name in PAPER_FLAGS:
        parser.add_argument(f"--{name}", type=Path)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--recipes", nargs="+", default=["default", "paper"])
    parser.add_argument("--only", nargs="+", default=list(PAPER_FLAGS))
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)

    rows, areas = [], {}
    for name in (name for name in args.only if vars(args)[name]):
        data = with_test_split(args.trashnet, args.work) if name == "trashnet" else vars(args)[name]
        strangers = sorted(args.trashnet.glob("*/*")) if name == "flowers" and args.trashnet else []
        for recipe in args.recipes:
            runs = [measure(name, data, recipe, seed, args.work, strangers) for seed in args.seeds]
            for each in (each for each in runs if "stress" in each):
                print(name, "budget", each["methods"]["default"]["budget"], each["stress"])
            for method in runs[0]["methods"]:
                seeds = [each["methods"][method] for each in runs]
                area = [1000 * each["aurc"] for each in seeds]
                areas.setdefault(method, []).append(np.mean(area))
                accuracy = f"{np.mean([each['accuracy'] for each in seeds]):.1%}"
                coverage = [" / ".join(f"{100 * s[str(t)]:.0f}" for s in seeds) for t in TARGETS]
                rows.append([name, method, accuracy, f"{np.mean(area):.1f} ± {np.std(area):.1f}"])
                rows[-1] += coverage
    print_table(["Data", "Method", "Accuracy", "AURC x 1000", "At 1%", "At 2%", "At 5%"], rows)
    for method in areas.keys() - {"default"} if "default" in areas else ():
        ratios = np.divide(areas["default"], areas[method])
        print(f"AURC against {method}: {gmean(ratios):.2f} {ratios.round(2)}")


if __name__ == "__main__":
    main()
