"""Training the bundles that the benchmarks measure, once each, through the real command."""

import csv
import json
import os
import subprocess
import sys
import time
import zlib
from pathlib import Path

HPNET = Path(sys.executable).with_name("hpnet")


def trained(data, out, *flags):
    """Train unless `out` is there. Returns its figures, and the time and memory it took."""
    log = Path(f"{out}.json")
    if not out.exists():
        start = time.monotonic()
        command = [HPNET, "train", data, "--out", out, "--json", *map(str, flags)]
        training = subprocess.Popen(command, stdout=subprocess.PIPE)
        figures = training.stdout.read()
        _, _, usage = os.wait4(training.pid, 0)
        # A target that can't be certified exits non-zero, and still leaves its bundle.
        if not out.exists():
            sys.exit(f"Training {out} failed.")
        cost = {"seconds": time.monotonic() - start, "gigabytes": usage.ru_maxrss / 1e6}
        log.write_text(json.dumps(json.loads(figures) | cost))
    return json.loads(log.read_text()) if log.exists() else {}


def with_test_split(trashnet, work):
    """TrashNet has no split, so a quarter of its files, chosen by name, are the test images."""
    table = work / "trashnet.csv"
    with table.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["path", "label", "split"])
        for path in sorted(trashnet.resolve().glob("*/*")):
            split = "train" if zlib.crc32(path.name.encode()) % 4 else "test"
            writer.writerow([path, path.parent.name, split])
    return table


def table(header, rows):
    rows = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in rows)


def print_table(header, rows):
    print(table(header, rows), end="\n\n", flush=True)
