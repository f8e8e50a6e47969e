"""What the processes of one server keep in shared memory."""

from collections.abc import MutableSequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Shared:
    """By default, for a process that serves alone."""

    uploads: MutableSequence[int] = field(default_factory=lambda: [0])
    """The bytes of request bodies that each worker holds."""
    decoding: MutableSequence[int] = field(default_factory=lambda: [0])
    """The bytes of the budget that each worker holds."""
    stop: MutableSequence[int] = field(default_factory=lambda: [0])
    """The signal to end by. On Windows, sending one would kill a worker at once."""
