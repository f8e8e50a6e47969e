"""One image of a request, as the client sent it."""

import hashlib
from dataclasses import dataclass, field

from hpnet.errors import ImageError


@dataclass(slots=True)
class Upload:
    data: bytes | ImageError
    """The file exactly as the client had it, or why it can't be unpacked."""
    reference: str | None
    _digest: str = field(default="", init=False, compare=False)

    @property
    def file(self) -> bytes:
        """Of an upload that could be unpacked."""
        assert isinstance(self.data, bytes)
        return self.data

    def digest(self) -> str:
        """The file's SHA-256. It takes a photo milliseconds, so the queue and the log share it."""
        self._digest = self._digest or hashlib.sha256(self.file).hexdigest()
        return self._digest
