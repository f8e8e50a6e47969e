"""Which pages may write. Any page that is open in a browser can send a POST to any server."""

import re
from collections.abc import Collection, Iterable

from hpnet_service.errors import Forbidden

_FORWARDED_HOST = re.compile(rb'(?i)\bhost="?([^";,\s]+)')


def refuse_foreign(sent: Iterable[tuple[bytes, bytes]], allowed: Collection[str]) -> None:
    """Raise `Forbidden` if a browser marks these headers as those of another origin's page."""
    headers = dict(sent)
    site, origin = headers.get(b"sec-fetch-site"), headers.get(b"origin")
    if site in (b"same-origin", b"none") or (site is None and _is_own(origin, headers)):
        return
    if "*" not in allowed and (origin or b"").decode("latin-1") not in allowed:
        raise Forbidden(
            "A page on another origin may not write here. Name its origin in HPNET_CORS_ORIGINS. "
            "If it is this server's own page, have the proxy send X-Forwarded-Host."
        )


def _is_own(origin: bytes | None, headers: dict[bytes, bytes]) -> bool:
    """Browsers send no Sec-Fetch-Site over plain HTTP, except to their own machine."""
    # Another origin's page can add these headers only if this server has allowed it to.
    bearer = headers.get(b"authorization", b"").lower().startswith(b"bearer ")
    if origin is None or bearer or b"x-requested-with" in headers:
        return True
    hosts = [
        headers.get(b"host", b""),
        *headers.get(b"x-forwarded-host", b"").split(b","),
        *_FORWARDED_HOST.findall(headers.get(b"forwarded", b"")),
    ]
    known = {re.sub(rb":(80|443)$", b"", host.strip().lower()) for host in hosts} - {b""}
    address = origin.lower().partition(b"://")[2]
    return address in known or re.sub(rb":\d+$", b"", address) in known  # nginx drops the port
