"""Several worker processes on one port.

uvicorn's own supervisor starts each worker afresh, where forked ones share the libraries and the
model: with a photo bundle, that is 277 MB and a second of CPU time for each. It also can't drain on
SIGTERM alone, and gives all workers one socket.
"""

import logging
import multiprocessing
import os
import signal
import socket
import sys
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any

from prometheus_client.multiprocess import mark_process_dead
from uvicorn.server import HANDLED_SIGNALS

from hpnet.inference import memory
from hpnet_service.classify.shared import Shared
from hpnet_service.errors import StartError
from hpnet_service.models.active import ActiveModel
from hpnet_service.models.startup import resume
from hpnet_service.models.workers import Workers
from hpnet_service.process.worker import Worker
from hpnet_service.settings import Settings
from hpnet_service.telemetry import logs

log = logging.getLogger(__name__)


def supervise(
    settings: Settings,
    model: ActiveModel | None,
    listeners: list[socket.socket],
    folder: Path,
    on_ready: Callable[[], None],
) -> None:
    """Start a worker for each socket, replace one that dies, and pass signals on.

    Given a model, the workers are forked and share it. Otherwise each loads its own.
    """
    context: Any = multiprocessing.get_context("fork" if model else "spawn")
    versions = context.RawArray("q", len(listeners))
    uploads, decoding = (context.RawArray("q", len(listeners)) for _ in range(2))
    shared = Shared(uploads, decoding, stop=context.RawArray("i", 1))
    signals: list[int] = []
    for number in HANDLED_SIGNALS:
        signal.signal(number, lambda number, _: signals.append(number))

    def spawn(index: int) -> BaseProcess:
        versions[index] = 0
        arguments = (settings, model, Workers(index, versions, folder), shared, listeners)
        process: BaseProcess = context.Process(target=_work, args=arguments)
        process.start()
        return process

    processes, ready = [spawn(index) for index in range(len(listeners))], False
    try:
        while not signals:
            if not ready and (ready := all(versions)):
                on_ready()
            wait([process.sentinel for process in processes], 0.2 if ready else 0.01)
            for index, process in enumerate(processes):
                if process.is_alive() or signals:
                    continue
                if not versions[index]:
                    raise StartError("A worker stopped while starting. The log says why.")
                log.error(
                    "Worker %s ended with %s, and is replaced.", process.pid, process.exitcode
                )
                mark_process_dead(process.pid, folder)  # type: ignore[no-untyped-call]
                processes[index] = spawn(index)
    finally:
        for listener in listeners:
            listener.close()
        shared.stop[0] = signals[-1] if signals else signal.SIGINT
        for process in processes:
            process.join()


def _work(
    settings: Settings,
    model: ActiveModel | None,
    workers: Workers,
    shared: Shared,
    listeners: list[socket.socket],
) -> None:
    for number in HANDLED_SIGNALS:
        signal.signal(number, signal.SIG_DFL)
    logs.configure(settings.log_level)
    memory.keep_little()
    if sys.platform == "linux":
        # A thread that wakes lets the running one finish its turn, which saves 6% of the CPU time
        # of a 28x28 image. A sandbox may forbid it.
        with suppress(OSError):
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
    own = listeners.pop(workers.index)
    for listener in listeners:
        listener.close()
    Worker(settings, model or resume(settings, workers.recall()), workers, shared=shared).run([own])
