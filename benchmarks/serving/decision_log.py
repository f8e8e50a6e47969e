"""What the decision log costs a server under load.

python -m benchmarks.serving.decision_log BUNDLE --photos DIR --tiny-images FASHION_MNIST
"""

import argparse
import asyncio
from pathlib import Path

import numpy as np
import uvloop

from benchmarks.runs import print_table
from benchmarks.serving import servers, traffic
from benchmarks.serving.load import ClosedLoop, post
from hpnet_service.models.catalogue import starter


async def in_turns(pair, images, clients, rounds):
    """Each server's requests a second, and its processor time for an image, in every round."""
    requests, found = [post(image.data) for image in images], np.zeros((1 + rounds, 2, 2))
    for turn in range(1 + rounds):
        for side in (turn % 2, 1 - turn % 2):
            async with ClosedLoop(pair[side].port, requests, clients * servers.CORES) as load:
                await asyncio.sleep(0.2)
                window = await servers.Window.watch(pair[side], load, 1)
            found[turn, side] = window.rate, 1e6 * window.threads.total() / len(window.good)
    return found[1:]  # the first round warms up


def decision_log(name, bundle, images, clients, rounds):
    """Two servers take turns, so that the machine's drift falls on both."""
    with (
        servers.hpnet(bundle) as plain,
        servers.hpnet(bundle, HPNET_DECISION_LOG="decisions.jsonl") as logging,
    ):
        found = uvloop.run(in_turns((plain, logging), images, clients, rounds))
        dropped = sum(logging.metric("hpnet_decision_log_dropped_total", "cause").values())
    row = [name]
    for without, with_log in found.transpose(2, 1, 0):
        change = with_log / without - 1
        error = change.std(ddof=1) / np.sqrt(rounds)
        row += [f"{without.mean():,.0f}", f"{change.mean():+.1%} ± {error:.1%}"]
    return [*row, f"{dropped:.0f}"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bundle", type=Path)
    for name in ("photos", "tiny-images"):
        parser.add_argument(f"--{name}", type=Path, required=True)
    parser.add_argument("--rounds", type=int, default=10)
    args = parser.parse_args()
    servers.prepare()
    tiny, photos = traffic.labelled(args.tiny_images, 10_000), traffic.labelled(args.photos, 900)
    loads = ("Photos", args.bundle, photos, 8), ("28x28", starter(), tiny, 32)
    header = ["Images", "Requests/s", "With the log", "CPU µs each", "With the log", "Dropped"]
    print_table(header, [decision_log(*load, args.rounds) for load in loads])


if __name__ == "__main__":
    main()
