"""JSON bodies, bounded before they are parsed: two bytes of one can become a kilobyte."""

import re
from itertools import islice
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from hpnet_service.errors import InvalidRequest, invalid

TOO_MANY_VALUES = "The JSON has more values than any request needs."

_MOST_TOKENS = 4096
"""Twice those of a full batch with references."""
_TOKEN = re.compile(rb'[,\[{]|"[^"\\]*+(?:\\.[^"\\]*+)*+"?', re.DOTALL)
_BOM = b"\xef\xbb\xbf"

M = TypeVar("M", bound=BaseModel)


def has_too_many_values(body: bytes) -> bool:
    """Counting is quick, but also counts what stands inside strings."""
    if len(body) <= _MOST_TOKENS or sum(map(body.count, b",[{")) <= _MOST_TOKENS // 2:
        return False
    return any(islice(_TOKEN.finditer(body), _MOST_TOKENS, None))


def parse(model: type[M], body: bytes, advice: str) -> M:
    """`advice` says what to send in place of too many values."""
    if has_too_many_values(body):
        raise InvalidRequest(f"{TOO_MANY_VALUES} {advice}")
    try:
        return model.model_validate_json(body.removeprefix(_BOM))
    except ValidationError as error:
        raise invalid(error.errors()) from None
