"""The worker processes of one server, as each of them sees the rest."""

import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hpnet.schemas import PolicyEntry

_PATIENCE_SECONDS = 10
_SERVED = "served.json"


@dataclass(frozen=True)
class Workers:
    """By default, a process that serves alone."""

    index: int = 0
    versions: Any = field(default_factory=lambda: [0])
    """In shared memory: the policy version that each has dealt with, or 0 while it starts."""
    folder: Path | None = None
    """For their metrics, and the entry that they serve."""

    def share(self, total: int) -> int:
        """This process's part of something that all divide."""
        return max(1, (total + self.index) // len(self.versions))

    def report(self, version: int) -> None:
        self.versions[self.index] = version

    def remember(self, entry: PolicyEntry) -> None:
        """For a worker that replaces another, since the database may be away by then."""
        if self.folder:
            with suppress(OSError):  # a full disk must not stop a change of policy
                draft = self.folder / f"{self.index}.json"
                draft.write_bytes(entry.model_dump_json().encode())
                draft.replace(self.folder / _SERVED)

    def recall(self) -> PolicyEntry | None:
        """None until something has changed since the server started."""
        if self.folder and (file := self.folder / _SERVED).exists():
            return PolicyEntry.model_validate_json(file.read_bytes())
        return None

    def wait_for(self, version: int) -> None:
        """Until all have taken up a change, since the admin's next request may reach any."""
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while any(0 < seen < version for seen in self.versions) and time.monotonic() < deadline:
            time.sleep(0.005)
