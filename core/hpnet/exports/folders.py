"""Names for class folders that stay apart on every file system."""

import hashlib
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable

from hpnet.policy.placeholders import PLACEHOLDERS

_PLAIN = re.compile(r"[^\W_]([\w ,+-]{0,48}\w)?")
_DEVICES = re.compile(r"con|prn|aux|nul|(com|lpt)\d")  # on Windows


def folder_names(labels: Iterable[str], taken: Collection[str]) -> dict[str, str]:
    """The class itself where any file system takes it. `taken` are names in lower case."""
    names = {label: label if _portable(label, taken) else _marked(label) for label in labels}
    uses = Counter(map(_folded, names.values()))
    return {
        label: name if uses[_folded(name)] == 1 else _marked(label) for label, name in names.items()
    }


def _portable(label: str, taken: Collection[str]) -> bool:
    plain = _PLAIN.fullmatch(label) and not _DEVICES.fullmatch(_folded(label))
    return label in PLACEHOLDERS or bool(plain and _folded(label) not in taken)


def _marked(label: str) -> str:
    words = "-".join(re.findall(r"[^\W_]+", label))[:40] or "class"
    return f"{words}-{hashlib.sha256(label.encode()).hexdigest()[:8]}"


def _folded(name: str) -> str:
    """Equal for names that Windows (by their capitals) or macOS (by Unicode's rules) confuses."""
    return unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", name).upper().casefold())
