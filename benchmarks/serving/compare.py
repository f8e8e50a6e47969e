"""hpnet with its defaults beside FastAPI, LitServe, BentoML and Mosec, in turn on the same cores.

    python -m venv PEERS && PEERS/bin/pip install -r benchmarks/serving/peers/requirements.txt
    python -m benchmarks.serving.compare --peers-python PEERS/bin/python --photos DIR \\
        --tiny-images DIR --pair BUNDLE --resnet BUNDLE --default BUNDLE --tiny BUNDLE

A comparison whose bundle or images are not given is left out. Tables go to standard output and
progress to standard error. It needs Linux; `taskset` in front chooses the cores.
"""

import argparse
import sys
import tempfile
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks.runs import print_table
from benchmarks.serving import servers, traffic
from benchmarks.serving.measurement import (
    LARGE,
    LONE,
    PHOTOS,
    ROUNDS,
    TINY,
    Result,
    Setup,
    measure,
    opened,
    resolved,
)
from benchmarks.serving.servers import CORES, PEERS, latencies
from hpnet.errors import DeviceError
from hpnet.inference.runtime import pick_device, served_on
from hpnet.policy.intent import Intent

NEEDS = {
    "pair": ["pair", "photos"],
    "resnet": ["resnet", "pair", "photos"],
    "single": ["resnet", "pair", "photos"],
    "default": ["default", "pair", "photos"],
    "photos": ["default", "photos"],
    "large": ["default", "photos"],
    "tiny": ["tiny", "tiny_images"],
    "overhead": ["default", "photos"],
    "lone": ["default", "photos"],
    "queue": ["default", "photos"],
    "sources": ["photos"],
}
_CLOSE = 0.15
"""A ratio this near its target, on either side, is measured again in turns. The median stands."""


class Comparisons:
    """Each public method is a comparison.

    It first yields what it needs, as (setup, kind of images), so that every server starts once.
    Resumed when all is measured, it yields rows of (what, measured, target, met).
    """

    def __init__(self, options, work):
        self.options, self.work, self.results = options, work, {}
        self.images = cache(self._images)

    def pair(self):
        ours, theirs = self._ours("pair"), self._float_pair()
        yield _on(PHOTOS, ours, *theirs)
        yield self._ratio("The pair as exported, against the float32 pair", ours, theirs, 3)
        if plain := [setup for setup in theirs if setup.server == "fastapi"]:
            yield self._ratio("The same, against plain FastAPI", ours, plain, 3)

    def resnet(self):
        ours, theirs = self._ours("resnet"), self._float_pair()
        yield _on(PHOTOS, ours, *theirs)
        yield self._ratio("Our recipe with ResNet-50, against the float32 pair", ours, theirs, 8)

    def single(self):
        ours, theirs = self._ours("resnet"), [replace(s, alone=True) for s in self._float_pair()]
        yield _on(PHOTOS, ours, *theirs)
        yield self._ratio(
            "Our recipe with ResNet-50, against one float32 ResNet-50", ours, theirs, 4
        )

    def default(self):
        ours, theirs = self._ours("default"), self._float_pair()
        yield _on(PHOTOS, ours, *theirs)
        yield self._ratio("The default bundle, against the float32 pair", ours, theirs, 10)

    def photos(self):
        ours = self._ours("default")
        yield _on(PHOTOS, ours, *self._peers(ours))
        self._profile(PHOTOS, ours, *self._peers(ours))
        yield self._ratio(f"The same files, {PHOTOS}", ours, self._peers(ours), 1)

    def tiny(self):
        ours = self._ours("tiny")
        off, theirs = replace(ours, queue=False), self._peers(ours)
        yield _on(TINY, ours, off, *theirs)
        self._profile(TINY, ours, off, *theirs)
        yield self._ratio(f"The same files, {TINY}", ours, theirs, 1, TINY)
        yield self._ratio("The same, storing nothing, like the peers", off, theirs, 1, TINY)

    def large(self):
        ours = self._ours("default")
        theirs, drafting = self._peers(ours), replace(self._peers(ours)[-1], draft=True)
        yield _on(LARGE, ours, *theirs, drafting)
        yield self._ratio(f"The same files, {LARGE}", ours, theirs, 2.5, LARGE)
        yield self._ratio(
            f"The same files, {LARGE}, reduced by the peer too", ours, [drafting], None, LARGE
        )

    def overhead(self):
        ours = self._ours("default")
        yield _on(PHOTOS, ours) + _on(LONE, ours)
        # Under load a stage's timer includes waiting for a core, so processor time is used.
        threads = self.results[ours, PHOTOS].window.threads
        loaded, lone = 1 - _working(threads) / threads.total(), self.results[ours, LONE]
        for what, share in [
            ("CPU time under load, outside the threads that decode and infer", loaded),
            ("time of a lone request, outside decoding and the networks", lone.overhead),
        ]:
            yield f"Server {what}", f"{share:.1%}", "under 5%", share < 0.05

    def lone(self):
        ours = self._ours("default")
        setups = [ours, *self._peers(ours)]
        yield _on(PHOTOS, *setups) + _on(LONE, *setups)
        timed = {setup.name: self.results[setup, LONE] for setup in setups}
        # Image by image, since an image's route matters far more than its server.
        gaps = {name: np.median(each.gaps) for name, each in timed.items()}
        print_table(
            [f"A lone request: {ours.model}", "p50 ms", "p99 ms", "Mean ms", "Over `Predictor`"],
            [
                [
                    n,
                    *latencies(list(e.milliseconds)),
                    f"{e.milliseconds.mean():.1f}",
                    f"{gaps[n]:+.2f}",
                ]
                for n, e in timed.items()
            ],
        )
        gap, what = gaps.pop("hpnet"), "A lone request, median difference from"
        yield f"{what} `Predictor`", f"{gap:+.2f} ms", "within 1 ms", gap <= 1
        best = min(gaps, key=gaps.get)
        gap -= gaps[best]
        yield f"{what} the quickest peer", f"{gap:+.2f} ms ({best})", "0 or less", gap <= 0

    def queue(self):
        on = replace(self._ours("default"), change=Intent(reject_rate=0.1))
        off = replace(on, queue=False)
        yield _on(PHOTOS, on, off)
        what = "The queue on against off, at 10% rejection"
        stored, skipped = (set(self.results[setup, PHOTOS].reviews) for setup in (on, off))
        if stored == {"queued"} and "queued" not in skipped:
            yield self._ratio(what, on, [off], 0.9)
        else:
            yield what, "unknown: see the column Queued", "0.9x", None

    def sources(self):
        """From a peer on float32 files to hpnet as it ships, one change at a time."""
        names = [name for name in ("pair", "resnet", "default") if getattr(self.options, name)]
        ladders = [self._ladder(self._ours(name)) for name in names]
        yield _on(PHOTOS, *(setup for ladder in ladders for setup in ladder))
        rows = []
        for ladder in ladders:
            rates = np.array([self._rate(setup, PHOTOS) for setup in ladder])
            gains = [f"{gain:.2f}x" for gain in [*(rates[1:] / rates[:-1]), rates[-1] / rates[0]]]
            rows.append([ladder[0].path.name, ladder[0].name, *gains])
        steps = ["The server", "Quantisation", "Routing", "Together"]
        print_table(["Bundle", "Over float32 at budget 1 on", *steps], rows)

    def _ladder(self, ours):
        unrouted = (
            ours if resolved(ours).intent.budget == 1 else replace(ours, change=Intent(budget=1))
        )
        floats = replace(unrouted, precision="float32")
        return [self._peers(floats)[-1], floats, unrouted, ours]

    def _profile(self, kind, *setups):
        rows = []
        for setup in setups:
            window = self.results[setup, kind].window
            working = _working(window.threads)
            parts = working, window.threads.total() - working, window.generator_seconds
            parts += (max(0, CORES * window.seconds - sum(parts)),)
            rows.append([setup.name, *(f"{1e6 * each / len(window.good):,.0f}" for each in parts)])
        parts = ["The busiest thread of each core", "Other threads", "The load", "Idle"]
        print_table([f"{kind}, µs of a core for each request", *parts], rows)

    def _ours(self, bundle):
        path = getattr(self.options, bundle).resolve()
        device = self.options.device
        return Setup("hpnet", path, served_on(device, opened(path).manifest.precisions)[0], device)

    def _peers(self, setup):
        return [replace(setup, server=name) for name in self.options.peers]

    def _float_pair(self):
        return self._peers(replace(self._ours("pair"), precision="float32"))

    def _rate(self, setup, kind):
        return self.results[setup, kind].window.rate

    def _ratio(self, what, ours, rivals, target, kind=PHOTOS):
        best = max(rivals, key=lambda setup: self._rate(setup, kind))
        ratio = self._rate(ours, kind) / self._rate(best, kind)
        spread = ""
        if target and abs(ratio / target - 1) < _CLOSE:
            ratios = [self._again(ours, kind) / self._again(best, kind) for _ in range(ROUNDS)]
            ratio, spread = np.median(ratios), f" ({min(ratios):.2f} to {max(ratios):.2f})"
        quality = [" at ".join(self.results[setup, kind].quality) for setup in (ours, best)]
        measured = f"{ratio:.2f}x {best.name}{spread}; {' against '.join(quality)}"
        return what, measured, f"{target}x" if target else "-", target and ratio >= target

    def _again(self, setup, kind):
        return measure(setup, {kind: self.images(kind)}, self.options, self.work)[kind].window.rate

    def _images(self, kind):
        most = self.options.images
        if kind == TINY:
            return traffic.labelled(self.options.tiny_images, 5 * most)
        if kind == PHOTOS:
            return traffic.labelled(self.options.photos, most)
        photos = self.images(PHOTOS)
        return photos[: most // 4] if kind == LONE else traffic.enlarged(photos[: most // 10 + 1])


def _working(threads):
    """The processor time of the threads that decode and infer."""
    return sum(seconds for _, seconds in threads.most_common(CORES))


def _on(kind, *setups):
    return [(setup, kind) for setup in setups]


def parse_with_load_options(parser, device, peers):
    add = parser.add_argument
    add("--device", choices=["cpu", "cuda"], default=device, help="for hpnet and the peers")
    add("--peers-python", type=Path, default=Path(sys.executable))
    add("--peers", nargs="+", choices=PEERS, default=peers, help="the last runs any extra rows")
    add("--seconds", type=float, default=8, help="the least that a server is timed for")
    add("--warm-up", type=float, default=1.5, help="seconds")
    add(
        "--images", type=int, default=400, help="photos; a tenth as many at 12 MP, 5 times at 28x28"
    )
    options = parser.parse_args()
    try:
        pick_device(options.device)
    except DeviceError as error:
        sys.exit(f"{error}\nHere, `--device cpu` runs all of this on the CPU.")
    return options


def parse():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--pair", type=Path, help="the paper's recipe with two ResNet-50s")
    add("--resnet", type=Path, help="our recipe with a ResNet-50 classifier")
    add("--default", type=Path, help="a photo bundle trained with no flag but its target")
    add("--tiny", type=Path, help="a bundle for 28x28 images")
    add("--photos", type=Path, help="labelled photos of about 500 px that no bundle has seen")
    add("--tiny-images", type=Path, help="the data set of --tiny")
    add("--only", nargs="+", choices=NEEDS, help="the comparisons to run")
    options = parse_with_load_options(parser, device="cpu", peers=list(PEERS))
    possible = [name for name, needs in NEEDS.items() if all(getattr(options, n) for n in needs)]
    for name in options.only or ([] if possible else NEEDS):
        if name not in possible:
            parser.error(f"{name} needs --{' --'.join(NEEDS[name]).replace('_', '-')}")
    options.only = options.only or possible
    return options


def main():
    options = parse()
    servers.prepare()
    with tempfile.TemporaryDirectory() as work:
        compare(Comparisons(options, Path(work)), options)


def compare(bench, options):
    comparisons = [getattr(bench, name)() for name in options.only]
    wanted = dict.fromkeys(need for comparison in comparisons for need in next(comparison))
    for setup in dict.fromkeys(setup for setup, _ in wanted):
        kinds = [kind for kind in (PHOTOS, LONE, LARGE, TINY) if (setup, kind) in wanted]
        results = measure(setup, {k: bench.images(k) for k in kinds}, options, bench.work)
        bench.results |= {(setup, kind): result for kind, result in results.items()}

    print(f"{CORES} cores, device {options.device}.", end=" ")
    print("Accuracy is among accepted images, and memory is PSS.\n")
    for kind in (PHOTOS, LARGE, TINY):
        if setups := [setup for setup, each in wanted if each == kind]:
            size = np.mean([len(image.data) for image in bench.images(kind)]) / 1000
            rows = [[s.name, s.model, _bound(s), *bench.results[s, kind].cells()] for s in setups]
            rows.sort(key=lambda row: row[1])
            print_table([f"{kind}, {size:,.0f} kB", "Model", "Error bound", *Result.HEADER], rows)
    verdicts = {True: "yes", False: "**no**", None: "-"}
    rows = [[*row, verdicts[met]] for comparison in comparisons for *row, met in comparison]
    print_table(["Comparison", "Measured; accuracy at coverage", "Target", "Met"], rows)


def _bound(setup):
    return "-" if setup.alone else f"{resolved(setup).error_bound:.1%}"


if __name__ == "__main__":
    main()
