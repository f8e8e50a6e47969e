"""Every feature through each interface, at a usual size and at ten times that.

    python -m benchmarks.serving.interfaces --tiny-images FASHION_MNIST --default BUNDLE \\
        --photos DIR --thousand BUNDLE

Commands are timed whole, start-up included. The starter bundle serves the tiny images.
With `--decision-log`, it measures only what that log costs, which takes about a minute.
"""

import argparse
import asyncio
import io
import shutil
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import httpx2
import numpy as np
import tritonclient.http as triton
import uvloop
from PIL import Image
from playwright.sync_api import sync_playwright

from benchmarks.runs import HPNET, print_table
from benchmarks.serving import servers, traffic
from benchmarks.serving.load import ClosedLoop, post
from hpnet import Client, Predictor
from hpnet.inference.cores import batched
from hpnet_service.models.catalogue import starter
from hpnet_training import datasets

TOKEN = "the-admin-token-of-a-benchmark"
ADMIN = {"authorization": f"Bearer {TOKEN}"}


def timed(function, *arguments):
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start


def command(*arguments):
    subprocess.run([HPNET, *map(str, arguments)], check=True, capture_output=True)


def saved(images, folder, suffix):
    paths = [folder / image.label / f"{i}{suffix}" for i, image in enumerate(images)]
    for path, image in zip(paths, images, strict=True):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(image.data)
    return paths


def through_v2(port, files):
    with triton.InferenceServerClient(f"127.0.0.1:{port}") as client:
        for batch in batched(files, 32):
            tensor = triton.InferInput("image", [len(batch)], "BYTES")
            tensor.set_data_from_numpy(np.array(batch, dtype=object))
            client.infer("hpnet", [tensor])


def interfaces(bundle, images, folder, suffix):
    paths, predictor = saved(images, folder / "data", suffix), Predictor.load(bundle)
    yield "Scanning a data set", timed(datasets.load, folder / "data")
    yield "`hpnet classify`", timed(command, "classify", bundle, folder / "data")
    yield "`Predictor.predict_many`", timed(list, predictor.predict_many(paths))
    with servers.hpnet(bundle) as server, Client(f"http://127.0.0.1:{server.port}") as client:
        yield "`Client.predict_many` (batch route)", timed(list, client.predict_many(paths))
        # Other bytes than before, so that the queue writes again.
        yield "V2, 32 at a time", timed(through_v2, server.port, [i.data + b"." for i in images])
        yield "`Client.predict`, one by one", timed(list, map(client.predict, paths))
    report = ["evaluate", bundle, folder / "data", "--report", folder / "report.html"]
    yield "`hpnet evaluate --report`", timed(command, *report)
    calibrate = ["calibrate", bundle, folder / "data", "--out", folder / "b", "--reject-rate", 0.1]
    yield "`hpnet calibrate`", timed(command, *calibrate)


def open_review(url):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
        )
        page = browser.new_page()
        page.add_init_script(f"sessionStorage.setItem('hpnet-token /', '{TOKEN}')")
        return timed(lambda: (page.goto(f"{url}/#/review"), page.wait_for_selector("#subject img")))


def reviewing(images, folder):
    variables = {"HPNET_ADMIN_TOKEN": TOKEN, "HPNET_DATA_DIR": str(folder / "state")}
    with servers.hpnet(starter(), "--threshold", 0, **variables) as server:
        url = f"http://127.0.0.1:{server.port}"
        with Client(url) as client:
            list(client.predict_many(image.data for image in images))
        yield "Opening the Review page on them", open_review(url)
        with httpx2.Client(base_url=url, headers=ADMIN, trust_env=False) as http:
            while (response := http.post("/review/claim")).status_code == 200:
                label = {"lease": response.json()["lease"], "label": "bag"}
                http.post(f"/review/{response.json()['id']}/label", json=label).raise_for_status()
    export = ["review", "export", "--out", folder / "export", "--data-dir", folder / "state"]
    yield "`hpnet review export`", timed(command, *export)


def training(images, folder):
    saved(images, folder / "data", ".bmp")
    yield "`hpnet train`", timed(command, "train", folder / "data", "--out", folder / "b")


def at_two_sizes(title, images, usual, features):
    rows = defaultdict(list)
    for count in (usual, 10 * usual):
        with tempfile.TemporaryDirectory() as folder:
            for name, seconds in features(images[:count], Path(folder)):
                print(name, count, round(seconds, 2), file=sys.stderr)
                rows[name].append(f"{seconds:.2f}")
    header = [f"{title}, seconds", f"{usual:,} images", f"{10 * usual:,} images"]
    print_table(header, [[name, *times] for name, times in rows.items()])


def quickly_encoded(image, kind):
    if kind == "HEIC":  # Pillow's plug-in only decodes
        with tempfile.TemporaryDirectory() as folder:
            image.save(source := Path(folder, "a.png"), compress_level=1)
            encode = ["heif-enc", "-p", "preset=ultrafast", source, "-o", Path(folder, "a.heic")]
            subprocess.run(encode, check=True, capture_output=True)
            return encode[-1].read_bytes()
    buffer = io.BytesIO()
    image.save(buffer, kind, compress_level=1, method=0, speed=10)
    return buffer.getvalue()


def formats(bundle, photo):
    networks, rows = Predictor.load(bundle).model.networks, []
    small, large = (Image.open(io.BytesIO(p.data)) for p in [photo, *traffic.enlarged([photo])])
    heic = ["HEIC"] if shutil.which("heif-enc") else []
    for kind in ("JPEG", "PNG", "WEBP", "AVIF", "TIFF", "BMP", "GIF", *heic):
        rows.append([kind])
        for image in (small, large):
            data = quickly_encoded(image, kind)
            runs = [timed(lambda data=data: tuple(networks.decode(data))) for _ in range(3)]
            rows[-1].append(f"{1000 * min(runs):.1f}")
    print_table(["Decoding, ms", f"{small.width}x{small.height}", "12 MP"], rows)


def starting():
    start = time.perf_counter()
    with servers.hpnet(starter()):
        ready = time.perf_counter() - start
    helping = min(timed(command, "--help") for _ in range(5))
    print(f"`hpnet --help`: {helping:.2f} s. The starter is ready in {ready:.2f} s.\n")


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
    for name in ("tiny-images", "default", "photos", "thousand"):
        parser.add_argument(f"--{name}", type=Path, required=name != "thousand")
    parser.add_argument("--no-training", action="store_true")
    parser.add_argument("--decision-log", type=int, nargs="?", const=10, metavar="ROUNDS")
    args = parser.parse_args()
    servers.prepare()
    tiny, photos = traffic.labelled(args.tiny_images, 10_000), traffic.labelled(args.photos, 900)

    if args.decision_log:
        loads = ("Photos", args.default, photos, 8), ("28x28", starter(), tiny, 32)
        header = ["Images", "Requests/s", "With the log", "CPU µs each", "With the log", "Dropped"]
        print_table(header, [decision_log(*load, args.decision_log) for load in loads])
        return
    starting()
    at_two_sizes("28x28", tiny, 1000, lambda *given: interfaces(starter(), *given, ".bmp"))
    at_two_sizes("Photos", photos, 90, lambda *given: interfaces(args.default, *given, ".jpg"))
    at_two_sizes("The queue", tiny, 300, reviewing)
    formats(args.default, photos[0])
    if args.thousand:
        predictor = Predictor.load(args.thousand)
        each = timed(list, (predictor.predict(photo.data) for photo in photos[:50])) / 50
        networks = sum(stage.milliseconds for stage in predictor.model.bundle.manifest.stages)
        print(f"1,000 classes: {1000 * each:.1f} ms an image, {networks:.1f} of it in trunks.\n")
    if not args.no_training:
        at_two_sizes("28x28", tiny, 1000, training)


if __name__ == "__main__":
    main()
