"""Running the service: in this process, in several, or on a thread."""

import gc
import ipaddress
import logging
import math
import os
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from hpnet.inference import memory
from hpnet.inference.cores import usable_cores
from hpnet_service.errors import StartError
from hpnet_service.models import untrained
from hpnet_service.models.active import ActiveModel
from hpnet_service.models.startup import start
from hpnet_service.models.workers import Workers
from hpnet_service.settings import Settings
from hpnet_service.storage.token import TOKEN_FILE
from hpnet_service.telemetry import logs, output

_MILLISECONDS_A_THREAD = 1.0
"""A request holds the GIL for a fraction of this, so each such span of inference feeds a thread."""
_MOST_WORKERS = 8

log = logging.getLogger(__name__)


class PortTaken(StartError):
    pass


def serve(settings: Settings) -> None:
    """Serve until SIGTERM or SIGINT."""
    logs.configure(settings.log_level)
    memory.keep_little()
    output.check(settings)
    with _listen(settings) as listener, ExitStack() as stack:
        url, first = _url(listener), [start(settings)]
        workers = settings.workers or plan_workers(first[0], usable_cores())
        model, policy = first[0].model.bundle.path, first[0].policy
        facts = {"url": url, "model": first[0].model.bundle.id, "workers": workers}
        address = listener.getsockname()[0]

        def announce() -> None:
            warn_if_open(settings, address)
            if not settings.admin_token:
                log.info("The admin token is in %s", settings.data_dir / TOKEN_FILE)
            if untrained.is_address(model):
                log.info("There is no model yet, so every image goes to the review queue.")
            else:
                log.info("Serving at %s. %s", policy.limits, policy.guarantee)
            log.info("Serving %s at %s", model, url, extra={"facts": facts})

        if workers > 1:
            # prometheus_client reads this as it is imported, which is why the imports come after.
            folder = stack.enter_context(TemporaryDirectory(prefix="hpnet-workers-"))
            os.environ["PROMETHEUS_MULTIPROC_DIR"] = folder
        from hpnet_service.process.supervisor import supervise
        from hpnet_service.process.worker import Worker

        memory.give_back()
        gc.freeze()  # collections skip the libraries, and so don't copy their pages after a fork
        if workers == 1:  # popped, so that a swap frees the first model
            Worker(settings, first.pop(), Workers(), announce).run([listener])
            return
        if sys.platform != "linux" or first[0].model.networks.device == "cuda":
            first.clear()  # CUDA doesn't survive a fork
        shared = first[0] if first else None
        supervise(settings, shared, _multiply(listener, workers), Path(folder), announce)


@contextmanager
def running(settings: Settings) -> Iterator[str]:
    """Serve on a thread of this process for the length of the block, and give the URL."""
    from hpnet_service.process.worker import Worker

    output.check(settings)
    with _listen(settings) as listener:
        url, ready = _url(listener), threading.Event()
        worker = Worker(settings, start(settings), Workers(), ready.set)
        thread = threading.Thread(target=worker.run, args=([listener],), daemon=True)
        thread.start()
        try:
            while not ready.wait(0.05):
                if not thread.is_alive():
                    raise StartError("The server stopped while starting. Its log says why.")
            yield url
        finally:
            worker.should_exit = True
            thread.join()


def warn_if_open(settings: Settings, address: str) -> None:
    if settings.keyless and not ipaddress.ip_address(address).is_loopback:
        log.warning(
            "No keys are set, so anyone who reaches %s can classify and fill the review queue. "
            "To prevent that, set HPNET_API_KEYS or HPNET_NAMED_KEYS.",
            address,
        )


def plan_workers(active: ActiveModel, cores: int) -> int:
    """Threads share one copy of the model, so processes are for when the GIL is the limit."""
    if active.model.networks.device == "cuda" or sys.platform == "win32":
        return 1  # on Windows, each of several workers would take at most 512 connections
    manifest = active.model.bundle.manifest
    routed = active.policy.expected_cost * manifest.routes[-1].milliseconds
    threads = max(1, int((manifest.hpnet.milliseconds + routed) / _MILLISECONDS_A_THREAD))
    return min(_MOST_WORKERS, math.ceil(cores / threads))


def _listen(settings: Settings) -> socket.socket:
    """Before the model loads, so that a taken port is reported at once."""
    try:
        return _bind(settings.host, settings.port)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error
        raise PortTaken(
            f"Can't listen on {settings.host}:{settings.port}: {cause}. Choose another --port or "
            "--host."
        ) from None


def _multiply(listener: socket.socket, count: int) -> list[socket.socket]:
    """Linux spreads connections evenly over sockets of one port; on one socket, a worker hogs them.

    The first socket was bound alone, which showed that no other server has the port.
    """
    if sys.platform != "linux":
        return [listener.dup() for _ in range(count)]
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
    host, port = listener.getsockname()[:2]
    return [listener, *(_bind(host, port, shared=True) for _ in range(count - 1))]


def _bind(host: str, port: int, shared: bool = False) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    return socket.create_server(
        (host, port), family=family, reuse_port=shared, dualstack_ipv6=host == "::"
    )


def _url(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
