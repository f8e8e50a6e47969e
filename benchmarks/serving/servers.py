"""Starting hpnet or a peer on loopback, watching what it uses, and ending it."""

import asyncio
import json
import os
import resource
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx2
import psutil
from numpy import percentile
from prometheus_client.parser import text_string_to_metric_families

from benchmarks.runs import HPNET
from benchmarks.serving.load import Reply
from hpnet.inference.cores import usable_cores

# ONNX Runtime reports to its maker by default. This precedes its import; servers inherit it.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

CORES = usable_cores()
PEERS = {"fastapi": "FastAPI", "litserve": "LitServe", "bentoml": "BentoML", "mosec": "Mosec"}
_START_SECONDS = 120


class Server:
    def __init__(self, process, port):
        self.process, self.port = process, port

    def get(self, path):
        return httpx2.get(f"http://127.0.0.1:{self.port}{path}", trust_env=False, timeout=10)

    def metric(self, name, label):
        """The samples of that name, by one of their labels."""
        families = text_string_to_metric_families(self.get("/metrics").text)
        samples = (sample for family in families for sample in family.samples)
        return {each.labels[label]: each.value for each in samples if each.name == name}

    def each(self, read):
        found = []
        for process in [self.process, *self.process.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                found.append(read(process))
        return found

    def megabytes(self):
        """Proportional set size, which counts a page that processes share once."""
        return sum(self.each(lambda process: process.memory_full_info().pss)) / 1e6

    def thread_seconds(self):
        threads = (thread for some in self.each(psutil.Process.threads) for thread in some)
        return Counter({thread.id: thread.user_time + thread.system_time for thread in threads})


@dataclass
class Window:
    """What happened during a span of a load."""

    replies: list[Reply]
    seconds: float
    threads: Counter
    """The processor time of each of the server's threads."""
    generator_seconds: float

    @classmethod
    async def watch(cls, server, load, seconds, until=lambda: True):
        threads = server.thread_seconds()
        first, start, own = len(load.replies), time.perf_counter(), time.process_time()
        await asyncio.sleep(seconds)
        while not until():
            await asyncio.sleep(0.1)
        replies, seconds = load.replies[first:], time.perf_counter() - start
        own = time.process_time() - own
        return cls(replies, seconds, server.thread_seconds() - threads, own)

    @property
    def good(self):
        return [reply for reply in self.replies if reply.status == 200]

    @property
    def failed(self):
        return len(self.replies) - len(self.good)

    @property
    def rate(self):
        return len(self.good) / self.seconds

    @property
    def shares(self):
        """How much of the cores the server used, and how much the generator."""
        used = self.threads.total(), self.generator_seconds
        return " + ".join(f"{each / self.seconds / CORES:.0%}" for each in used)


def latencies(milliseconds, points=(50, 99)):
    if not milliseconds:
        return ["-"] * len(points)
    return [f"{each:.1f}" for each in percentile(milliseconds, points)]


def prepare():
    """Let thousands of connections open, and let SIGTERM end the servers as Ctrl-C does."""
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    for each in (signal.SIGINT, signal.SIGTERM):
        signal.signal(each, signal.default_int_handler)


def hpnet(bundle, *flags, device="cpu", **variables):
    """`hpnet serve` with its defaults, in an empty folder that gets its database."""
    port = _free_port()
    command = [HPNET, "serve", bundle.resolve(), "--port", port, "--device", device, *flags]
    return _running(command, port, variables, "Serving ", 1)


def peer(name, python, **config):
    """`config` is what peers/pipeline.py reads."""
    port = _free_port()
    variables = {
        "PEER_CONFIG": json.dumps(config | {"port": port, "workers": CORES}),
        "OMP_NUM_THREADS": "1",
        "OPENBLAS_NUM_THREADS": "1",
        "BENTOML_DO_NOT_TRACK": "true",
        "BENTOML_HOME": "bentoml",
    }
    script = Path(__file__).resolve().with_name("peers") / f"on_{name}.py"
    return _running([python.absolute(), script], port, variables, "pipeline loaded", CORES)


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def _running(command, port, variables, ready, times):
    """The server, once its log has said `ready` so many times and its port answers."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("HPNET_")}
    with tempfile.TemporaryDirectory() as folder, (log := Path(folder, "log")).open("w") as out:
        process = psutil.Popen(
            list(map(str, command)),
            cwd=folder,
            env=inherited | variables | {"TMPDIR": folder},
            stdin=subprocess.DEVNULL,
            stdout=out,
            stderr=out,
            start_new_session=True,
        )
        server, deadline = Server(process, port), time.monotonic() + _START_SECONDS
        try:
            while not (log.read_text().count(ready) >= times and _answers(server)):
                if process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"{command[1]} did not start.")
                time.sleep(0.1)
            yield server
        except Exception:
            print(log.read_text()[-3000:], file=sys.stderr)
            raise
        finally:
            _end(process)


def _answers(server):
    with suppress(httpx2.TransportError):
        return server.get("/") is not None
    return False


def _end(process):
    """Ask, then kill what is left of the process group that was made for it."""
    with suppress(psutil.NoSuchProcess, psutil.TimeoutExpired):
        process.send_signal(signal.SIGINT)
        process.wait(2)
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()
