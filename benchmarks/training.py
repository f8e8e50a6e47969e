"""How long `hpnet train` takes, and how much memory, on small and large data sets.

    python -m benchmarks.training WORK --flowers DIR --tiny-images FASHION_MNIST

Each run starts with an empty cache, except the one that trains again. Results are kept in WORK, so
a second call only does what is missing.
"""

import argparse
import os
import shutil
from pathlib import Path

from benchmarks.runs import print_table, trained
from benchmarks.serving import traffic

ADDED = 300


def grown(flowers, folder):
    """Some test photos join the training photos, with other bytes than the cache knows."""
    shutil.copytree(flowers, folder, copy_function=os.symlink)
    for path in sorted(folder.glob("test/*/*"))[::3][:ADDED]:
        (folder / "train" / path.parent.name / path.name).write_bytes(path.read_bytes() + b".")
        path.unlink()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    for name in ("flowers", "tiny-images"):
        parser.add_argument(f"--{name}", type=Path, required=True)
    parser.add_argument("--only", nargs="+")
    args = parser.parse_args()
    flowers, tiny = args.flowers.resolve(), traffic.labelled(args.tiny_images, 10_000)
    photos, target = traffic.labelled(flowers, 277), ["--target-error", "2%"]
    cases = {
        "flowers": (lambda data: data.symlink_to(flowers), target),
        "flowers-again": (lambda data: grown(flowers, data), target),
        "photos-277": (lambda data: traffic.saved(photos, data), []),
        "12-mp-277": (lambda data: traffic.saved(traffic.enlarged(photos), data), []),
        "thousand-6000": (lambda data: traffic.saved(traffic.triples(tiny, 6000), data), []),
        "tiny-1000": (lambda data: traffic.saved(tiny[:1000], data), []),
        "tiny-10000": (lambda data: traffic.saved(tiny, data), []),
    }
    args.work.mkdir(parents=True, exist_ok=True)
    rows = []
    for name in args.only or cases:
        write, flags = cases[name]
        if not (data := args.work / f"{name}-data").exists():
            write(data)
        os.environ["HPNET_CACHE_DIR"] = str(args.work / f"{name.removesuffix('-again')}-cache")
        got = trained(data, args.work / name, *flags)
        rows.append([name, f"{got['seconds']:.0f}", f"{got['gigabytes']:.2f}"])
    print_table(["Data", "Seconds", "GB"], rows)


if __name__ == "__main__":
    main()
