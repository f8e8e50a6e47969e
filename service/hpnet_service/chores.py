"""Jobs that a process repeats for as long as it serves, each on a thread."""

import logging
import threading
import time
from collections.abc import Callable

from hpnet_service.errors import DatabaseAway

log = logging.getLogger(__name__)


class Chores:
    def __init__(self) -> None:
        self.stopped = threading.Event()
        self._threads: list[threading.Thread] = []

    def repeat(self, chore: Callable[[], object], seconds: float) -> None:
        """The chore returns something true when it has more to do at once."""
        thread = threading.Thread(target=self._run, args=(chore, seconds), daemon=True)
        thread.start()
        self._threads.append(thread)

    def stop(self) -> None:
        self.stopped.set()
        deadline = time.monotonic() + 3  # a hung database must not hold up the exit
        for thread in self._threads:
            thread.join(max(0, deadline - time.monotonic()))

    def _run(self, chore: Callable[[], object], seconds: float) -> None:
        while not self.stopped.is_set():
            more = None
            try:
                more = chore()
            except DatabaseAway:
                pass  # the replica logs that, once
            except Exception:
                log.exception("A chore failed, and will be tried again.")
            # Even with more to do, it leaves other processes a turn at the lock.
            self.stopped.wait(0.02 if more else seconds)
