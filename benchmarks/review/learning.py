"""From no labels to a certified model, through the real server.

    python -m benchmarks.review.learning FLOWERS --target 5% --seeds 0 1 2 [--once]

The images come in random order, ten at a time, and the data set's labels answer the queue. The
stream waits for each round, as traffic does that is slow beside the learner. Each round is logged
with the processor time that it took. `--once` measures the usual way:
label the first 50 / target images, and train on them.
"""

import argparse
import csv
import json
import os
import random
import secrets
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx2
import psutil

from benchmarks.runs import HPNET, print_table, trained
from hpnet import Client, Predictor
from hpnet.errors import Uncertifiable
from hpnet.policy.intent import Intent

AT_ONCE = 10


@contextmanager
def server(work, classes, target):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    token = secrets.token_hex(16)
    command = [HPNET, "serve", "--classes", ",".join(classes), "--target-error", target, "--learn"]
    settings = {"ADMIN_TOKEN": token, "PORT": port, "DRAIN_SECONDS": 0, "LOG_LEVEL": "warning"}
    variables = {f"HPNET_{name}": str(value) for name, value in settings.items()}
    url, headers = f"http://127.0.0.1:{port}", {"authorization": f"Bearer {token}"}
    with (
        subprocess.Popen(command, cwd=work, env=os.environ | variables) as process,
        httpx2.Client(base_url=url, headers=headers, timeout=60, trust_env=False) as admin,
    ):
        try:
            while process.poll() is None:
                with suppress(httpx2.TransportError):
                    admin.get("/readyz")
                    break
                time.sleep(0.2)
            yield Client(url), admin
        finally:
            process.terminate()


def label_queue(admin, truth):
    while (reply := admin.post("/review/claim")).status_code == 200:
        claim = reply.json()
        label = truth[admin.get(f"/review/{claim['id']}/image").content]
        admin.post(f"/review/{claim['id']}/label", json={"lease": claim["lease"], "label": label})


def settled(admin):
    """The learner's status, once it has no round to do and the server has taken up its model."""
    while (status := admin.get("/admin/learning").json())["due"]:
        assert not status["fault"], status["fault"]
        time.sleep(0.5)
    while admin.get("/admin/threshold").json()["version"] < status["rounds"][-1]["version"]:
        time.sleep(0.1)
    return status


def processor_seconds():
    """Of the server and its learner."""
    return sum(sum(each.cpu_times()[:2]) for each in psutil.Process().children(recursive=True))


def learn(stream, target, work):
    truth, answers, seconds = {}, [], {}
    with server(work, sorted({path.parent.name for path in stream}), target) as (client, admin):
        for start in range(0, len(stream), AT_ONCE):
            batch = {
                path.read_bytes(): path.parent.name for path in stream[start : start + AT_ONCE]
            }
            truth |= batch
            answers += zip(client.predict_many(batch), batch.values(), strict=True)
            before = processor_seconds()
            label_queue(admin, truth)
            status = settled(admin)
            if (last := status["rounds"][-1])["number"] not in seconds:
                seconds[last["number"]] = spent = round(processor_seconds() - before)
                facts = {name: last[name] for name in ("labels", "outcome", "needed", "coverage")}
                print(f"After {len(answers):,} images: {facts}, {spent} s", file=sys.stderr)
    promoted = [each["labels"] for each in status["rounds"] if each["outcome"] == "promoted"]
    return [
        promoted[0] if promoted else "never",
        *figures(answers, status["labels"], stream),
        max(seconds.values()),
    ]


def train_once(stream, target, work):
    count = round(50 / Intent.parse(target_error=target).target_error)
    with (work / "labels.csv").open("w", newline="") as file:
        rows = [(path, path.parent.name) for path in stream[:count]]
        csv.writer(file).writerows([("path", "label"), *rows])
    trained(work / "labels.csv", work / "bundle", "--target-error", target)
    try:
        said = list(Predictor.load(work / "bundle").predict_many(stream[count:]))
    except Uncertifiable:
        return ["never", "100%", "", ""]
    answers = list(zip(said, (path.parent.name for path in stream[count:]), strict=True))
    labels = count + sum(answer.label is None for answer in said)
    return [count, *figures(answers, labels, stream), ""]


def figures(answers, labels, stream):
    wrong = [answer.label != truth for answer, truth in answers if answer.label is not None]
    return f"{labels / len(stream):.1%}", f"{sum(wrong)} of {len(wrong):,}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="JPEG files, in folders named for their class")
    parser.add_argument("--target", default="5%")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--once", action="store_true")
    arguments, rows = parser.parse_args(), []
    for seed in arguments.seeds:
        stream = sorted(arguments.data.resolve().rglob("*.jpg"))
        random.Random(seed).shuffle(stream)
        with TemporaryDirectory() as work:
            measure = train_once if arguments.once else learn
            rows.append([seed, *measure(stream, arguments.target, Path(work))])
        print(json.dumps(rows[-1]), flush=True)
    print_table(
        ["Seed", "First certificate", "Labelled", "Wrong answers", "Most core-s a round"], rows
    )


if __name__ == "__main__":
    main()
