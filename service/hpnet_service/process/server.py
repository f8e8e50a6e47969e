"""Running the service: in this process, in several, or on a thread."""

import gc
import logging
import math
import os
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from hpnet.inference.cores import usable_cores
from hpnet_service import logs
from hpnet_service.errors import StartError
from hpnet_service.http.auth import TOKEN_FILE
from hpnet_service.instance import Instance
from hpnet_service.models.active import ActiveModel
from hpnet_service.models.startup import start
from hpnet_service.models.workers import Workers
from hpnet_service.process.supervisor import Supervisor
from hpnet_service.process.worker import Worker
from hpnet_service.settings import Settings

_MILLISECONDS_A_THREAD = 1.0
"""A request holds the GIL for a fraction of this, so each such span of inference feeds a thread."""
_MOST_WORKERS = 8

log = logging.getLogger(__name__)


class PortTaken(StartError):
    pass


def serve(settings: Settings) -> None:
    """Serve until SIGTERM or SIGINT."""
    logs.configure(settings.log_level)
    with _listen(settings) as listener:
        url, first = _url(listener), [start(settings)]
        workers = settings.workers or plan_workers(first[0], usable_cores())
        model, policy = first[0].model.bundle.path, first[0].policy
        facts = {"url": url, "model": first[0].model.bundle.id, "workers": workers}

        def announce() -> None:
            if not settings.admin_token:
                log.info("The admin token is in %s", settings.data_dir / TOKEN_FILE)
            log.info("The threshold is %.4g. %s", policy.threshold, policy.guarantee)
            log.info("Serving %s at %s", model, url, extra={"facts": facts})

        gc.freeze()  # collections no longer walk the libraries, nor copy their pages after a fork
        if workers > 1:
            Supervisor(settings, first.pop(), listener, workers).run(announce)
        else:  # popped, so that a swap frees the first model
            Worker(Instance(settings, first.pop(), Workers()), announce).run([listener])


@contextmanager
def running(settings: Settings) -> Iterator[str]:
    """Serve on a thread of this process for the length of the block, and give the URL."""
    with _listen(settings) as listener:
        url, ready = _url(listener), threading.Event()
        worker = Worker(Instance(settings, start(settings), Workers()), ready.set)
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


def plan_workers(active: ActiveModel, cores: int) -> int:
    """Threads share one copy of the model, so processes are for when the GIL is the limit."""
    if active.model.networks.device == "cuda":
        return 1
    manifest = active.model.bundle.manifest
    routed = active.policy.expected_cost * manifest.routes[-1].milliseconds
    threads = max(1, int((manifest.hpnet.milliseconds + routed) / _MILLISECONDS_A_THREAD))
    return min(_MOST_WORKERS, math.ceil(cores / threads))


def _listen(settings: Settings) -> socket.socket:
    """Before the model loads, so that a taken port is reported at once."""
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        return socket.create_server(
            (settings.host, settings.port), family=family, dualstack_ipv6=settings.host == "::"
        )
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error
        raise PortTaken(
            f"Can't listen on {settings.host}:{settings.port}: {cause}. Choose another --port or "
            "--host."
        ) from None


def _url(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
