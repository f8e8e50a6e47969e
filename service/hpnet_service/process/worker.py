"""One process that answers on a socket."""

import multiprocessing
import signal
import sys
from collections.abc import Callable
from socket import socket
from types import FrameType

import uvicorn

from hpnet_service.app import create_app
from hpnet_service.classify.shared import Shared
from hpnet_service.instance import Instance
from hpnet_service.models.active import ActiveModel
from hpnet_service.models.workers import Workers
from hpnet_service.process.connections import Connection
from hpnet_service.settings import Settings

_KEEP_ALIVE_SECONDS = 75
"""Longer than load balancers keep theirs, so that they never reuse one that is being closed."""
_FINISH_SECONDS = 20


def event_loop(workers: int) -> str:
    """On Windows, the default loop can't accept on a socket that another process has too."""
    return "asyncio:SelectorEventLoop" if sys.platform == "win32" and workers > 1 else "auto"


class Worker(uvicorn.Server):
    def __init__(
        self,
        settings: Settings,
        active: ActiveModel,
        workers: Workers,
        on_ready: Callable[[], None] = lambda: None,
        shared: Shared | None = None,
    ) -> None:
        self._shared = shared or Shared()
        instance = Instance(settings, active, workers, self._shared)
        config = uvicorn.Config(
            create_app(instance),
            http=Connection,
            loop=event_loop(len(workers.versions)),
            ws="none",
            lifespan="on",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=_KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=_FINISH_SECONDS,
        )
        super().__init__(config)
        self._instance, self._on_ready = instance, on_ready

    async def startup(self, sockets: list[socket] | None = None) -> None:
        await super().startup(sockets)
        self._on_ready()

    async def on_tick(self, counter: int) -> bool:
        if self._shared.stop[0] and not self.should_exit:
            self.handle_exit(self._shared.stop[0], None)
        if counter % 5 == 0:
            patience = self._instance.settings.read_timeout_seconds
            for connection in list(self.server_state.connections):
                if isinstance(connection, Connection) and connection.expire(patience):
                    self._instance.metrics.shed.labels("slow_client").inc()
            if (parent := multiprocessing.parent_process()) and not parent.is_alive():
                return True
        return await super().on_tick(counter)

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """After SIGTERM, or Ctrl-Break on Windows, serve on until load balancers have noticed."""
        if sig != signal.SIGINT and not self.should_exit:
            self.config.timeout_lame_duck = self._instance.settings.drain_seconds
        self._instance.draining = self.should_exit = True
