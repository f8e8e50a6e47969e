"""hpnet with its defaults under more load than it can take, and for long.

    python -m benchmarks.serving.overload BUNDLE --photos DIR [--only throughput memory soak]

Each part has a server of its own. Memory is the PSS of its processes. It needs Linux.
"""

import argparse
import asyncio
import io
import random
import time
from collections import Counter
from pathlib import Path

import numpy as np
import uvloop
from PIL import Image

from benchmarks.runs import print_table
from benchmarks.serving import servers, traffic
from benchmarks.serving.load import ClosedLoop, OpenLoop, connect, get, post
from benchmarks.serving.servers import CORES, Window, latencies

TIMES_CAPACITY = 5
USEFUL_SECONDS = 10
"""A later answer is wasted work, since few clients would still be waiting."""
PROBES = [get("/healthz"), get("/readyz")]
LARGE_CLIENTS = 64


async def throughput(server, photos, options):
    requests, seconds = [post(photo.data) for photo in photos], options.seconds
    windows = {}
    for clients in (4 * CORES, 32 * CORES):
        async with ClosedLoop(server.port, requests, clients) as load:
            await asyncio.sleep(seconds / 10)
            windows[f"{clients} clients"] = await Window.watch(server, load, seconds / 2)
    peak = max(window.rate for window in windows.values())
    async with OpenLoop(server.port, requests, TIMES_CAPACITY * peak) as load:
        await asyncio.sleep(seconds / 4)  # for the backlog to reach its limit
        # On a new connection each time, as an orchestrator's are.
        async with OpenLoop(server.port, PROBES, 10, keep_alive=False) as probes:
            flooded = await Window.watch(server, load, seconds)
    windows[f"Open loop, {TIMES_CAPACITY * peak:,.0f}/s"] = flooded

    header = ["Load", "Replies/s", "Useful/s", "p50 ms", "p99 ms", "503 p50 ms", "503 p99 ms"]
    rows = [
        [
            name,
            f"{len(window.replies) / window.seconds:,.0f}",
            f"{_useful(window):,.1f}",
            *latencies([reply.milliseconds for reply in window.good]),
            *latencies([reply.milliseconds for reply in window.replies if reply.status == 503]),
            _statuses(window.replies),
            window.shares,
        ]
        for name, window in windows.items()
    ]
    print_table([*header, "Statuses", "CPU: server + load"], rows)
    times = latencies([reply.milliseconds for reply in probes.replies], (50, 99, 100))
    print_table(
        ["Probes meanwhile", "p50 ms", "p99 ms", "Worst ms"], [[_statuses(probes.replies), *times]]
    )
    kept = _useful(flooded) / peak
    return (
        f"Useful throughput at {TIMES_CAPACITY} times capacity",
        f"{kept:.1%} of the peak",
        "above 90%",
        kept > 0.9,
    )


async def memory(server, photos, options):
    requests = [post(photo.data) for photo in traffic.enlarged(photos[:16])]
    before = server.megabytes()
    async with ClosedLoop(server.port, requests, LARGE_CLIENTS) as load:
        samples = await _sample(server, 1.5 * options.seconds, 0.1)
        rate = sum(reply.status == 200 for reply in load.replies) / (1.5 * options.seconds)
    thirds = [np.median(third) for third in np.array_split(samples, 3)]
    sizes = [f"{each:,.0f}" for each in [before, *thirds, max(samples), server.megabytes()]]
    header = ["Before MB", "First third", "Second", "Last", "Peak", "After"]
    print_table(
        [f"{LARGE_CLIENTS} clients, 12 MP", "Requests/s", *header],
        [[_statuses(load.replies), f"{rate:.1f}", *sizes]],
    )
    what = f"Peak memory with {LARGE_CLIENTS} clients sending 12 MP photos"
    return what, f"{max(samples):,.0f} MB", "under 1,000 MB", max(samples) < 1000


async def soak(server, photos, options):
    requests = _mixed(photos)
    spans = max(3, round(options.minutes))
    minutes, sizes = np.arange(1, spans + 1) * options.minutes / spans, []
    print("| Minute | Memory MB | Peak MB | Requests/s | Statuses |\n" + "| --- " * 5 + "|")
    for minute in minutes:
        async with ClosedLoop(server.port, requests, 8 * CORES) as load:
            leaving = asyncio.create_task(_hang_up(server.port, post(photos[0].data)))
            samples = await _sample(server, 60 * minutes[0], 1)
            leaving.cancel()
        sizes.append(np.median(samples))
        figures = sizes[-1], max(samples), len(load.replies) / (60 * minutes[0])
        cells = [f"{minute:.3g}", *(f"{each:,.1f}" for each in figures), _statuses(load.replies)]
        print("|", " | ".join(cells), "|", flush=True)
    print()
    warm = max(1, spans // 5)  # allocators and caches are still filling
    slope = np.polyfit(minutes[warm:], sizes[warm:], 1)[0]
    what = f"Memory's slope after minute {minutes[warm - 1]:.3g} of {options.minutes:g}"
    return what, f"{slope:+.2f} MB a minute", "flat: under 1", slope < 1


def _mixed(photos):
    """Mostly photos, with large ones, other formats, batches, bad files and scrapes among them."""
    few = photos[:10]
    pictures = [Image.open(io.BytesIO(photo.data)).convert("RGB") for photo in few]
    files = [photo.data for photo in [*photos, *traffic.enlarged(few)]]
    files += [traffic.encoded(each, kind) for each in pictures for kind in ("PNG", "WEBP")]
    files += [photo.data[: len(photo.data) // 2] for photo in few] + [b"not an image"]
    part = b'\r\n--part\r\nContent-Disposition: form-data; name="image"; filename="a.jpg"\r\n\r\n'
    batch = post(
        b"".join(part + photo.data for photo in few).lstrip(),
        "/classify/batch",
        "multipart/form-data; boundary=part",
        b"\r\n--part--\r\n",
    )
    requests = [*map(post, files), batch, batch, get("/metrics"), get("/model"), *PROBES]
    random.Random(0).shuffle(requests)
    return requests


async def _hang_up(port, request):
    """Clients that leave before their answer."""
    while True:
        connection = await connect(port, lambda *_: None)
        connection.send(0, request)
        connection.transport.close()
        await asyncio.sleep(0.5)


async def _sample(server, seconds, interval):
    samples, end = [], time.monotonic() + seconds
    while time.monotonic() < end:
        await asyncio.sleep(min(interval, end - time.monotonic()))
        samples.append(await asyncio.to_thread(server.megabytes))
    return samples


def _useful(window):
    return sum(reply.milliseconds < 1000 * USEFUL_SECONDS for reply in window.good) / window.seconds


def _statuses(replies):
    counts = sorted(Counter(reply.status for reply in replies).items())
    return ", ".join(f"{count:,} x {status or 'no reply'}" for status, count in counts)


def main():
    parts = {part.__name__: part for part in (throughput, memory, soak)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("bundle", type=Path)
    parser.add_argument("--photos", type=Path, required=True, help="labelled, of about 500 px")
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--seconds", type=float, default=20, help="of overload")
    parser.add_argument("--minutes", type=float, default=10, help="of the soak")
    options = parser.parse_args()
    servers.prepare()
    photos, rows = traffic.labelled(options.photos, 400), []
    for name in options.only:
        with servers.hpnet(options.bundle) as server:
            *row, met = uvloop.run(parts[name](server, photos, options))
        rows.append([*row, "yes" if met else "**no**"])
    print_table(["What", "Measured", "Target", "Met"], rows)


if __name__ == "__main__":
    main()
