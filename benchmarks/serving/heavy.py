"""hpnet with its defaults under small requests that ask for much memory or time.

    python -m benchmarks.serving.heavy BUNDLE [--seconds 15] [--photos FILE ...]

Each kind is sent alone and then all together, while one client probes /healthz and another
classifies a photo. It fails unless memory stays under 1.2 GB, every probe is answered within a
second and every photo is classified. Memory is the RSS of the server's processes. It needs Linux.
"""

import argparse
import io
import json
import socket
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain, repeat
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.runs import print_table
from benchmarks.serving import servers

MOST_MEGABYTES, MOST_PROBE_SECONDS = 1200, 1
TOKEN = "token-of-the-benchmark"
MIB = 2**20


def encoded(image, format, **options):
    buffer = io.BytesIO()
    image.save(buffer, format, **options)
    return buffer.getvalue()


def exchange(port, pieces):
    """The status and the body. A server that refuses a request may stop reading it."""
    with socket.create_connection(("127.0.0.1", port), 120) as link, link.makefile("rb") as reply:
        try:
            for piece in pieces():
                link.sendall(piece)
        except OSError:
            pass
        try:
            return int(reply.readline().split()[1]), reply.read().partition(b"\r\n\r\n")[2]
        except (OSError, IndexError):
            return "closed", b""


def head(line, length=0, more=""):
    return (
        f"{line} HTTP/1.1\r\nhost: x\r\nconnection: close\r\ncontent-length: {length}\r\n{more}\r\n"
    ).encode()


def post(path, body):
    return lambda: [head(f"POST {path}", len(body)), body]


def kinds(port, photos):
    """For each name, the requests that are sent at once."""
    png = encoded(Image.new("P", (8888, 8888)), "PNG", transparency=0)
    clear = partial(Image.new, "RGBA", color=(9, 9, 9, 128))
    webps = [encoded(clear((n, n)), "WEBP", lossless=True, method=0) for n in (8888, 6900)]
    tensor = {"name": "image", "shape": [512, 512, 3], "datatype": "UINT8", "data": [0] * 786_432}
    keys = json.dumps({f"k{i}": 0 for i in range(300_000)})
    part = b'--b\r\ncontent-disposition: form-data; name="a"; filename="a"\r\n\r\n%b\r\n' % png
    form = part * 256 + b"--b--\r\n"
    form_head = head("POST /classify/batch", len(form), "content-type: a/b; boundary=b\r\n")
    admin = f"authorization: Bearer {TOKEN}\r\n"
    exchange(port, post("/classify", png))
    item = json.loads(exchange(port, lambda: [head("POST /review/claim", 0, admin)])[1])["id"]
    preview = head(f"GET /review/{item}/preview", 0, admin)
    header, silent = b"x: %b\r\n" % (b"a" * 65_000), bytes(64 * MIB - 1)
    return {
        "A pixel tensor on V2": [
            post("/v2/models/hpnet/infer", json.dumps({"inputs": [tensor]}).encode())
        ],
        "Unknown keys; 20 MB of zeros": [
            post("/classify", keys.encode()),
            post("/classify/batch", b'{"images":[' + b"0," * 10**7 + b"0]}"),
        ],
        "Two 79 MP PNG files": [post("/classify", png)] * 2,
        "WebP files of 79 and 48 MP": [post("/classify", each) for each in webps],
        "Four previews": [lambda: [preview]] * 4,
        "A batch of 256": [lambda: [form_head, form]],
        "16,000 headers": [lambda: chain([head("GET /healthz")[:-2]], repeat(header, 16_000))],
        "Six silent uploads": [lambda: [head("POST /classify", 64 * MIB), silent]] * 6,
    } | {path.name: [post("/classify", path.read_bytes())] for path in photos}


def measure(server, requests, ordinary, seconds):
    """Each request is repeated for so long, and the last ones are waited for."""

    def again(request, going, pause):
        replies = []
        while going():
            start = time.monotonic()
            replies.append((exchange(server.port, request)[0], time.monotonic() - start))
            time.sleep(pause)
        return replies

    def busy():
        return not all(each.done() for each in heavy)

    end, peak = time.monotonic() + seconds, 0
    with ThreadPoolExecutor(len(requests) + 2) as pool:
        heavy = [pool.submit(again, r, lambda: time.monotonic() < end, 0.5) for r in requests]
        probes = pool.submit(again, lambda: [head("GET /healthz")], busy, 0.05)
        photos = pool.submit(again, ordinary, busy, 0.05)
        while busy():
            peak = max(peak, megabytes(server))
            time.sleep(0.01)
    replies = [reply for each in heavy for reply in each.result()]
    slowest = [max(took for _, took in r) for r in (replies, probes.result(), photos.result())]
    failed = sum(status != 200 for status, _ in probes.result() + photos.result())
    statuses = ", ".join(f"{n} x {s}" for s, n in Counter(s for s, _ in replies).items())
    passed = peak < MOST_MEGABYTES and slowest[1] < MOST_PROBE_SECONDS and not failed
    times = [f"{each:.2f}" for each in slowest]
    return passed, [statuses, *times, failed, f"{peak:.0f}", f"{megabytes(server):.0f}"]


def megabytes(server):
    return sum(server.each(lambda process: process.memory_info().rss)) / 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("bundle", type=Path)
    parser.add_argument("--seconds", type=float, default=15)
    parser.add_argument("--photos", type=Path, nargs="*", default=[], help="More large images.")
    arguments = parser.parse_args()
    servers.prepare()
    noise = np.random.default_rng(0).integers(0, 256, (96, 128, 3), np.uint8)
    ordinary = post("/classify", encoded(Image.fromarray(noise).resize((4032, 3024)), "JPEG"))
    # Every image is rejected, so that there is one to preview.
    with servers.hpnet(arguments.bundle, "--threshold", 0, HPNET_ADMIN_TOKEN=TOKEN) as server:
        print(f"At rest: {megabytes(server):.0f} MB")
        alone = kinds(server.port, arguments.photos)
        results = {name: measure(server, each, ordinary, 0.1) for name, each in alone.items()}
        together = [*chain(*alone.values())]
        results["All together"] = measure(server, together, ordinary, arguments.seconds)
    slowest = [f"Slowest {each} (s)" for each in ("answer", "probe", "photo")]
    print_table(
        ["Input", "Answers", *slowest, "Others failed", "Peak (MB)", "After (MB)"],
        [[name, *row] for name, (_, row) in results.items()],
    )
    sys.exit(not all(passed for passed, _ in results.values()))


if __name__ == "__main__":
    main()
