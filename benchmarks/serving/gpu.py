"""Checks a bundle on a GPU, then measures its throughput and the cores that keep the GPU busy.

    python -m benchmarks.serving.gpu BUNDLE DATA

DATA is what the bundle was trained or last calibrated on. A check that fails ends the command with
status 1, before anything is timed. `--device cpu` rehearses all of it without a GPU.
"""

import argparse
import json
import math
import sys
import tempfile
import time
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import onnxruntime as ort

from benchmarks.runs import print_table
from benchmarks.serving import servers, traffic
from benchmarks.serving.compare import parse_with_load_options
from benchmarks.serving.measurement import PHOTOS, Result, Setup, measure, opened, resolved
from benchmarks.serving.servers import CORES
from hpnet.errors import HpnetError
from hpnet.inference import known_answers
from hpnet.inference.cores import parallel_map
from hpnet.inference.networks import Networks
from hpnet.inference.runtime import FIXED_BATCHES, served_on
from hpnet.policy.resolving import rejects
from hpnet.policy.routing import choose
from hpnet_service.classify.scheduler import GPU_LANES
from hpnet_training import datasets
from hpnet_training.bundling.records import labels_of
from hpnet_training.calibrate import for_validation

PROVIDERS = {"cpu": "CPUExecutionProvider", "cuda": "CUDAExecutionProvider"}
MOST_CHANGED = 0.005
"""Rounding differs between batch sizes, which moves an image that lies on a boundary."""
BATCH = FIXED_BATCHES["cuda"][-1]


def networks_of(setup):
    """With a GPU's batch sizes, on either device."""
    FIXED_BATCHES["cpu"] = FIXED_BATCHES["cuda"]
    bundle = opened(setup.path)
    return Networks(bundle.manifest, bundle.read, setup.precision, setup.device)


def calibration_images(bundle, data):
    """The images of the calibration records, in their order."""
    manifest = bundle.manifest
    recorded = bundle.evidence("float32").calibration.labels
    held = datasets.held_out(data, bundle.provenance, "calibrate")
    rest = [held.samples[row] for row in np.flatnonzero(~for_validation(held))]
    for samples in (held.samples, rest):
        if np.array_equal(labels_of(samples, manifest.classes, manifest.aliases), recorded):
            return samples
    sys.exit(
        f"{bundle.path} was not calibrated on {data}. Give the data that it was, or run "
        "`hpnet calibrate` on this data first."
    )


def profile(model, device, feed):
    """ONNX Runtime's account of each node that a run executed, those inside loops too."""
    with tempfile.TemporaryDirectory() as folder:
        options = ort.SessionOptions()
        options.enable_profiling, options.profile_file_prefix = True, f"{folder}/profile"
        session = ort.InferenceSession(model, options, providers=[PROVIDERS[device]])
        session.run(None, {each.name: feed[each.name] for each in session.get_inputs()})
        events = json.loads(Path(session.end_profiling()).read_text())
    return [event["args"] for event in events if event["name"].endswith("_kernel_time")]


def is_shape_arithmetic(node):
    """ONNX Runtime leaves that to the CPU on purpose. It gives fewer numbers than a batch has."""
    shapes = [shape for output in node["output_type_shape"] for shape in output.values()]
    return all(math.prod(shape) < BATCH for shape in shapes)


def check_placement(setup, networks, sample):
    bundle, data = opened(setup.path), sample.read()
    seen = networks.outputs([networks.decode(data)] * BATCH)[0]
    for stage in bundle.manifest.stages:
        feed = dict(seen)
        if stage.preprocess:
            feed["image"] = np.zeros((BATCH, *stage.preprocess.shape), np.uint8)
        nodes = profile(bundle.read(stage.files[setup.precision]), setup.device, feed)
        elsewhere = [node for node in nodes if node["provider"] != PROVIDERS[setup.device]]
        strays = sorted({node["op_name"] for node in elsewhere if not is_shape_arithmetic(node)})
        found = f"{len(nodes) - len(elsewhere)} of {len(nodes)} nodes"
        found += f"; on the CPU: {', '.join(strays)}" if strays else ""
        yield f"`{stage.name}` runs on {setup.device}", found, bool(nodes) and not strays


def check_decisions(setup, networks, samples):
    """Decide as the server does, in batches of every size, and compare with the records."""
    policy, manifest = resolved(setup), networks.manifest
    records = opened(setup.path).evidence(setup.precision).calibration
    routes = choose(records.shortfall, manifest.costs, policy.price)
    rejected = rejects(records.along(routes)[0], policy.threshold)
    recorded = [
        None if out else (manifest.routes[route].name, manifest.classes[answers[route]])
        for out, route, answers in zip(rejected, routes, records.answers, strict=True)
    ]
    views = parallel_map(lambda sample: networks.decode(sample.read()), samples)
    sizes, decided = cycle([1, 3, 11, BATCH]), []
    while batch := list(islice(views, next(sizes))):
        decisions = networks.decide(batch, policy)
        decided += [None if d.reason else (d.route, d.guesses[0].label) for d in decisions]
    changed = sum(a != b for a, b in zip(recorded, decided, strict=True))
    found = f"{changed} of {len(samples):,} differ"
    return "Decisions are those calibrated", found, changed <= MOST_CHANGED * len(samples)


def checks(setup, samples):
    networks = networks_of(setup)
    agree = known_answers.agree(opened(setup.path), networks)
    yield "Known answers", f"at batch sizes {', '.join(map(str, networks.batches))}", agree
    yield from check_placement(setup, networks, samples[0])
    yield check_decisions(setup, networks, samples)


def capacity(setup, images, seconds):
    """Images a second that the device decides when they are already decoded, and the processor
    seconds that decoding one takes."""
    networks, policy = networks_of(setup), resolved(setup)
    known_answers.agree(opened(setup.path), networks)  # the warm-up
    start = time.thread_time()
    views = [networks.decode(image.data) for image in images]
    decoding = (time.thread_time() - start) / len(views)

    def lane(_):
        endless, count = cycle(views), 0
        while time.perf_counter() < start + seconds:
            count += len(networks.decide(list(islice(endless, BATCH)), policy))
        return count

    start = time.perf_counter()
    decided = sum(parallel_map(lane, range(GPU_LANES), GPU_LANES))
    return decided / (time.perf_counter() - start), decoding


def cores_row(setup, window, images, seconds):
    rate, decoding = capacity(setup, images, seconds)
    serving = window.threads.total() / len(window.good)
    costs = [f"{1000 * each:.2f}" for each in (decoding, serving)]
    return [
        setup.precision,
        f"{rate:,.0f}",
        f"{window.rate / rate:.0%}",
        *costs,
        math.ceil(rate * serving),
    ]


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("bundle", type=Path)
    parser.add_argument("data", type=Path)
    options = parse_with_load_options(parser, device="cuda", peers=["fastapi"])
    bundle, device = opened(options.bundle.resolve()), options.device
    ours = [
        Setup("hpnet", bundle.path, precision, device)
        for precision in served_on(device, bundle.manifest.precisions)
    ]

    samples = calibration_images(bundle, options.data)
    found = [(setup.precision, *check) for setup in ours for check in checks(setup, samples)]
    rows = [[*row, "yes" if passed else "**no**"] for *row, passed in found]
    print_table(["Precision", "Check", "Found", "Passed"], rows)
    if not all(passed for *_, passed in found):
        sys.exit("A check failed, so nothing was timed.")

    servers.prepare()
    images = traffic.labelled(options.data, options.images)
    setups = [*ours, *(replace(ours[0], server=name) for name in options.peers)]
    with tempfile.TemporaryDirectory() as work:
        results = {s: measure(s, {PHOTOS: images}, options, Path(work))[PHOTOS] for s in setups}
    rows = [[setup.name, setup.model, *result.cells()] for setup, result in results.items()]
    print_table([f"{device} and {CORES} cores", "Model", *Result.HEADER], rows)

    header = ["Precision", "Images/s, already decoded", "Share of that served"]
    header += ["CPU ms to decode", "CPU ms a request", "Cores to keep the device busy"]
    print_table(header, [cores_row(s, results[s].window, images, options.seconds) for s in ours])


if __name__ == "__main__":
    try:
        main()
    except HpnetError as error:
        sys.exit(str(error))
