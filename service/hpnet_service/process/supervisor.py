"""Several worker processes on one port."""

import logging
import multiprocessing
import os
import signal
import socket
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any

from prometheus_client.multiprocess import mark_process_dead

from hpnet_service import logs
from hpnet_service.errors import StartError
from hpnet_service.instance import Instance
from hpnet_service.models.active import ActiveModel
from hpnet_service.models.startup import resume
from hpnet_service.models.workers import Workers
from hpnet_service.process.worker import Worker
from hpnet_service.settings import Settings

_SIGNALS = (signal.SIGINT, signal.SIGTERM)

log = logging.getLogger(__name__)


class Supervisor:
    """Starts the processes, replaces one that dies, and passes signals on."""

    def __init__(
        self, settings: Settings, active: ActiveModel, listener: socket.socket, count: int
    ) -> None:
        # A fork shares the imports and the loaded model, but CUDA doesn't survive one.
        forks = sys.platform == "linux" and active.model.networks.device == "cpu"
        self._context: Any = multiprocessing.get_context("fork" if forks else "spawn")
        self._settings, self._active = settings, active if forks else None
        self._listeners = _multiply(listener, count)
        self._signal: int | None = None

    def run(self, on_ready: Callable[[], None]) -> None:
        count = len(self._listeners)
        for number in _SIGNALS:
            signal.signal(number, lambda number, _: setattr(self, "_signal", number))
        with tempfile.TemporaryDirectory(prefix="hpnet-workers-") as folder:
            workers = Workers(
                versions=self._context.RawArray("q", count),
                bells=[self._context.Semaphore(0) for _ in range(count)],
                folder=Path(folder),
            )
            processes = [self._spawn(replace(workers, index=i)) for i in range(count)]
            try:
                self._tend(processes, workers, on_ready)
            finally:
                for listener in self._listeners:
                    listener.close()
                for worker in processes:
                    if worker.pid and worker.is_alive():
                        os.kill(worker.pid, self._signal or signal.SIGINT)
                for worker in processes:
                    worker.join()

    def _tend(
        self, processes: list[BaseProcess], workers: Workers, on_ready: Callable[[], None]
    ) -> None:
        ready = False
        while self._signal is None:
            if not ready and (ready := all(workers.versions)):
                on_ready()
            wait([worker.sentinel for worker in processes], 0.2 if ready else 0.01)
            for index, worker in enumerate(processes):
                if worker.is_alive() or self._signal is not None:
                    continue
                if not workers.versions[index]:
                    raise StartError("A worker stopped while starting. The log says why.")
                log.error("Worker %s ended with %s, and is replaced.", worker.pid, worker.exitcode)
                mark_process_dead(worker.pid, workers.folder)  # type: ignore[no-untyped-call]
                workers.versions[index] = 0
                processes[index] = self._spawn(replace(workers, index=index))

    def _spawn(self, workers: Workers) -> BaseProcess:
        arguments = (self._settings, self._active, workers, self._listeners)
        process: BaseProcess = self._context.Process(target=_work, args=arguments)
        process.start()
        return process


def _work(
    settings: Settings,
    active: ActiveModel | None,
    workers: Workers,
    listeners: list[socket.socket],
) -> None:
    for number in _SIGNALS:
        signal.signal(number, signal.SIG_DFL)
    logs.configure(settings.log_level)
    if sys.platform == "linux":
        # A thread that wakes then lets the running one finish its turn, so requests are read in
        # bursts and don't each evict a network from the cache. A sandbox may forbid it.
        with suppress(OSError):
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
    own = listeners[workers.index]
    for listener in listeners:
        if listener is not own:
            listener.close()
    Worker(Instance(settings, active or resume(settings, workers.recall()), workers)).run([own])


def _multiply(listener: socket.socket, count: int) -> list[socket.socket]:
    """Linux spreads connections evenly over sockets of one port; on one socket, a worker hogs them.

    The first socket was bound alone, which showed that no other server has the port.
    """
    if sys.platform != "linux":
        return [listener.dup() for _ in range(count)]
    address, family = listener.getsockname()[:2], listener.family
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
    more = (
        socket.create_server(
            address, family=family, reuse_port=True, dualstack_ipv6=address[0] == "::"
        )
        for _ in range(count - 1)
    )
    return [listener, *more]
