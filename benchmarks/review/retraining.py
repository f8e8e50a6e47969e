"""What reviewing gains: train on a part of a data set, serve more, label the queue, train again.

    python -m benchmarks.review.retraining WORK FASHION_MNIST

The data set's own labels stand in for people. As many labels on random images are the control.
"""

import argparse
import json
import subprocess
from pathlib import Path

import httpx2

from benchmarks.runs import HPNET, print_table, trained
from hpnet import Client
from hpnet_service.process.server import running
from hpnet_service.settings import Settings
from hpnet_training import datasets

TOKEN = "the-admin-token-of-a-benchmark"


def save(samples, folder):
    for sample in samples:
        (folder / sample.label).mkdir(parents=True, exist_ok=True)
        (folder / sample.label / f"{sample.digest:016x}.bmp").write_bytes(sample.read())
    return folder


def review(bundle, traffic, state):
    """Serve the traffic and answer the queue. Returns how many images were rejected."""
    settings = Settings(bundle=bundle, data_dir=state, port=0, admin_token=TOKEN, audit_rate=0)
    headers = {"authorization": f"Bearer {TOKEN}"}
    with (
        running(settings) as url,
        Client(url) as client,
        httpx2.Client(base_url=url, headers=headers, trust_env=False) as reviewer,
    ):
        answers = [client.predict(s.read(), reference=str(i)) for i, s in enumerate(traffic)]
        while (response := reviewer.post("/review/claim")).status_code == 200:
            claim = response.json()
            label = {"lease": claim["lease"], "label": traffic[int(claim["reference"])].label}
            reviewer.post(f"/review/{claim['id']}/label", json=label).raise_for_status()
    return sum(answer.status == "rejected" for answer in answers)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("--first", type=int, default=5000, help="images for the first model")
    parser.add_argument("--served", type=int, help="how many of the rest to serve; all by default")
    args = parser.parse_args()
    work, whole = args.work, datasets.load(args.data)
    # Splits follow from content, so the part must draw on all three to get splits of its own.
    images = sorted([*whole.train, *whole.validation, *whole.calibration], key=lambda s: s.name)
    part, traffic = save(images[: args.first], work / "part"), images[args.first :][: args.served]
    flags = ["--target-error", "2%", "--no-int8"]

    trained(part, work / "first", *flags)
    rejected = review(work / "first", traffic, work / "state")
    export = [HPNET, "review", "export", "--out", work / "reviewed", "--data-dir", work / "state"]
    subprocess.run(export, check=True)
    flags += ["--keep-splits-of", work / "first", "--reviewed"]
    trained(part, work / "reviewing", *flags, work / "reviewed")
    trained(part, work / "control", *flags, save(traffic[:rejected], work / "random"))

    rows = []
    for name, labels in [("first", 0), ("reviewing", rejected), ("control", rejected)]:
        done = subprocess.run(
            [HPNET, "evaluate", work / name, args.data, "--json"], stdout=subprocess.PIPE
        )
        got = json.loads(done.stdout) if done.returncode == 0 else {}
        rates = ("accuracy", "coverage", "selective_error")
        rows.append([name, labels, *(f"{got[r]:.1%}" if got else "not certified" for r in rates)])
        rows[-1].append(f"{1000 * got['aurc']:.1f}" if got else "-")
    print(f"Served {len(traffic):,} images.")
    print_table(["Bundle", "New labels", "Accuracy", "Coverage at 2%", "Error", "AURC"], rows)


if __name__ == "__main__":
    main()
