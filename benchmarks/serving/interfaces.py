"""Every feature through each interface, at a usual size and at ten times that.

    python -m benchmarks.serving.interfaces --tiny-images FASHION_MNIST --default BUNDLE \\
        --photos DIR --thousand BUNDLE

Commands are timed whole, start-up included. The starter serves the tiny images, and
`benchmarks.training` makes the bundle of a thousand classes.
"""

import argparse
import io
import shutil
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from functools import partial
from pathlib import Path

import httpx2
import numpy as np
import tritonclient.http as triton
from PIL import Image
from playwright.sync_api import sync_playwright

from benchmarks.runs import HPNET, print_table
from benchmarks.serving import servers, traffic
from hpnet import Client, Predictor
from hpnet.inference.cores import batched
from hpnet_service.models.catalogue import starter

TOKEN = "the-admin-token-of-a-benchmark"
FASHION = "t-shirt trouser pullover dress coat sandal shirt sneaker bag ankle-boot"
"""The starter's classes, in the order in which the IDX files number them."""
ADMIN = {"authorization": f"Bearer {TOKEN}"}


def timed(function, *arguments):
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start


def command(*arguments):
    subprocess.run([HPNET, *map(str, arguments)], check=True, capture_output=True)


def through_v2(port, files):
    with triton.InferenceServerClient(f"127.0.0.1:{port}") as client:
        for batch in batched(files, min(32, 2**25 // max(map(len, files)))):
            tensor = triton.InferInput("image", [len(batch)], "BYTES")
            tensor.set_data_from_numpy(np.array(batch, dtype=object))
            client.infer("hpnet", [tensor])


def interfaces(bundle, images, folder):
    paths, predictor = traffic.saved(images, folder / "data"), Predictor.load(bundle)
    yield "`hpnet classify`", timed(command, "classify", bundle, folder / "data")
    yield "`Predictor.predict_many`", timed(list, predictor.predict_many(paths))
    with servers.hpnet(bundle) as server, Client(f"http://127.0.0.1:{server.port}") as client:
        yield "`Client.predict_many` (batch route)", timed(list, client.predict_many(paths))
        # Other bytes than before, so that the queue writes again.
        yield (
            "V2, up to 32 at a time",
            timed(through_v2, server.port, [i.data + b"." for i in images]),
        )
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


def print_seconds(cases):
    rows = defaultdict(list)
    for title, features in cases.items():
        with tempfile.TemporaryDirectory() as folder:
            for name, seconds in features(Path(folder)):
                print(title, name, round(seconds, 2), file=sys.stderr)
                rows[name].append(f"{seconds:.1f}")
    print_table(["Seconds", *cases], [[name, *times] for name, times in rows.items()])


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


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("tiny-images", "default", "photos", "thousand"):
        parser.add_argument(f"--{name}", type=Path, required=True)
    args = parser.parse_args()
    servers.prepare()
    tiny, photos = traffic.labelled(args.tiny_images, 10_000), traffic.labelled(args.photos, 900)

    starting()
    on_starter, on_default = partial(interfaces, starter()), partial(interfaces, args.default)
    triples = traffic.triples(tiny, 900, seed=1)
    names = FASHION.split()
    tiny = [image._replace(label=names[int(image.label)]) for image in tiny]
    print_seconds(
        {
            "28x28, 1,000": partial(on_starter, tiny[:1000]),
            "28x28, 10,000": partial(on_starter, tiny),
            "Photos, 90": partial(on_default, photos[:90]),
            "Photos, 900": partial(on_default, photos),
            "12 MP, 90": partial(on_default, traffic.enlarged(photos[:90])),
            "1,000 classes, 900": partial(interfaces, args.thousand, triples),
        }
    )
    print_seconds({f"{count:,} waiting": partial(reviewing, tiny[:count]) for count in (300, 3000)})
    formats(args.default, photos[0])


if __name__ == "__main__":
    main()
