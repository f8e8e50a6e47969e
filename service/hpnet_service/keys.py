"""Keys that have a name, as HPNET_NAMED_KEYS gives them."""

import re
from collections.abc import Collection

UNNAMED = "unnamed"
"""Stands for all who have no named key, where a name is asked for."""
NAME = r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}"

_TAKEN = ("admin", "application", UNNAMED)
# A key may end in base64's padding. Any other = or a space means that a comma or a name is missing.
_ENTRY = re.compile(rf"({NAME})\s*=\s*([^\s=]+=*)")


def named(text: str, others: Collection[str] = ()) -> dict[str, str]:
    """Each key's name. `others` are tokens that exist already. No error quotes a key."""
    names: dict[str, str] = {}
    entries = [entry for each in re.split(r"[,\r\n]", text) if (entry := each.strip())]
    for number, entry in enumerate(entries, 1):
        if not (match := _ENTRY.fullmatch(entry)):
            raise ValueError(
                f"Entry {number} is not NAME=KEY. Separate the entries by commas, and use up to 64 "
                "letters, digits and . _ - in a name"
            )
        name, key = match.groups()
        if name.lower() in _TAKEN:
            raise ValueError(f"No key can be named {name}")
        if key in others or names.setdefault(key, name) != name:
            raise ValueError(
                f"The key of entry {number} is also another name's, in HPNET_API_KEYS, or the "
                "admin token. Give each key once"
            )
    if not names:
        raise ValueError("Give at least one NAME=KEY")
    return names
