"""Names for the folders of an export, which stay apart on every file system."""

import hashlib
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

from hpnet.policy.placeholders import PLACEHOLDERS

AUDITS = "audits"
UNPLACED = "none-of-these"

_PLAIN = re.compile(r"[^\W_]([\w ,+-]{0,48}\w)?")
_RESERVED = re.compile(rf"{AUDITS}|{UNPLACED}|con|prn|aux|nul|(com|lpt)\d")  # the rest: Windows


def folder_names(labels: Iterable[str]) -> dict[str, str]:
    """The class itself where any file system takes it. The export's table has the true name."""
    names = {label: label if _portable(label) else _marked(label) for label in labels}
    uses = Counter(map(_folded, names.values()))
    return {
        label: name if uses[_folded(name)] == 1 else _marked(label) for label, name in names.items()
    }


def _portable(label: str) -> bool:
    plain = _PLAIN.fullmatch(label) and not _RESERVED.fullmatch(_folded(label))
    return label in PLACEHOLDERS or bool(plain)


def _marked(label: str) -> str:
    words = "-".join(re.findall(r"[^\W_]+", label))[:40] or "class"
    return f"{words}-{hashlib.sha256(label.encode()).hexdigest()[:8]}"


def _folded(name: str) -> str:
    """Equal for names that Windows (by their capitals) or macOS (by Unicode's rules) confuses."""
    return unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", name).upper().casefold())
