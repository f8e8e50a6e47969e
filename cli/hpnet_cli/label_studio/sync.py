"""Keeping a project and the queue in step. All that is held here can be read from them again."""

import time
from collections import Counter, deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import NoReturn

from hpnet.client import ServerError
from hpnet.errors import HpnetError, ImageError
from hpnet_cli.label_studio.project import Project
from hpnet_cli.label_studio.queue import Queue
from hpnet_service.review.documents import Claim
from hpnet_service.review.tools.documents import Report, Standing

PAUSE = 5.0
_PAUSE_AFTER_FAULT = 30.0
_RECHECKED = 1000
"""Finished tasks that are reported again in each round, to learn which images have been erased."""
_UNSETTLED = ("held", "busy")
_WORDS: dict[Standing, str] = {
    "held": "open",
    "labelled": "labelled",
    "skipped": "skipped or tied",
    "busy": "waiting for another reviewer's lease",
    "closed": "overruled in hpnet",
    "unknown": "from another server",
}


@dataclass(frozen=True)
class Summary:
    tasks: Counter[Standing]
    removed: int

    def __str__(self) -> str:
        shown = [s for s in _WORDS if self.tasks[s] or s in ("held", "labelled")]
        removed = f" Removed: {self.removed:,}." if self.removed else ""
        return f"Tasks: {', '.join(f'{self.tasks[s]:,} {_WORDS[s]}' for s in shown)}.{removed}"


class Sync:
    def __init__(self, queue: Queue, project: Project, open_tasks: int, size: int) -> None:
        self._queue, self._project, self._open_tasks, self._size = queue, project, open_tasks, size
        self._classes = cache(queue.classes)
        self._last: dict[int, tuple[Report, Standing]] = {}
        """For each task, what was reported and what the queue said to it."""
        self._to_recheck = deque[int]()
        self._removed = 0

    def once(self) -> Summary:
        self._bring_back()
        while self._send():
            self._bring_back()  # which also renews the leases
        return Summary(self._standings(), self._removed)

    def forever(self, say: Callable[[str], None]) -> NoReturn:
        """It outlasts a server that is away, and stops at a refusal."""
        said = None
        while True:
            try:
                line, pause = str(self.once()), PAUSE
            except ServerError as error:
                if error.status < 500 and error.status not in (408, 429):
                    raise
                line, pause = f"{str(error).rstrip('.')}. Trying again.", _PAUSE_AFTER_FAULT
            if line != said:
                say(said := line)
            time.sleep(pause)

    def _standings(self) -> Counter[Standing]:
        return Counter(standing for _, standing in self._last.values())

    def _bring_back(self) -> None:
        reports = self._project.read()
        self._last = {t: last for t, last in self._last.items() if last[0] == reports.get(t)}
        due = {t for t in reports if t not in self._last or self._last[t][1] in _UNSETTLED}
        self._to_recheck = self._to_recheck or deque(reports)
        for _ in range(min(_RECHECKED, len(self._to_recheck))):
            due.add(self._to_recheck.popleft())
        # Labels go first, since an image can have a second task that the label makes needless.
        tasks = sorted(due & reports.keys(), key=lambda task: (not reports[task].given, task))
        standings = list(self._queue.report([reports[task] for task in tasks]))
        for task, standing in zip(tasks, standings, strict=True):
            if _is_needless(reports[task], standing):
                self._project.remove(task)
                self._last.pop(task, None)
                self._removed += 1
            else:
                self._last[task] = reports[task], standing

    def _send(self) -> bool:
        """Whether any task was added."""
        room = self._open_tasks - self._standings()["held"]
        unsent = deque(self._queue.claim(room) if room > 0 else ())
        before = len(self._project.reports)
        try:
            if unsent:
                self._project.configure()
            while unsent:
                self._add(unsent[0])
                unsent.popleft()
        finally:
            with suppress(HpnetError):  # the leases then run out
                for claim in unsent:
                    self._queue.release(claim)
        return len(self._project.reports) > before

    def _add(self, claim: Claim) -> None:
        try:
            jpeg = self._queue.preview(claim, self._size)
        except ImageError:  # nobody can label it, and an audit must not wait for ever
            list(self._queue.report([Report(id=claim.id, lease=claim.lease, skipped_by=["-"])]))
        except ServerError as error:
            if error.status != 404:  # erased since it was claimed
                raise
        else:
            data = self._project.form.data(jpeg, self._classes(claim.class_list))
            self._project.add(claim, data)


def _is_needless(report: Report, standing: Standing) -> bool:
    """A task that has a label goes only with its image."""
    if standing == "busy":
        return not (report.given or report.skipped_by)
    return standing == "erased" or (standing == "closed" and not report.given)
