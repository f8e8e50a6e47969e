"""The admin token."""

import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

from hpnet_service.errors import StartError
from hpnet_service.settings import Settings

TOKEN_FILE = "admin-token"


def admin_token(settings: Settings) -> str:
    """The configured token, or else one that is made once and kept for its owner's eyes."""
    if settings.admin_token and (token := settings.admin_token.get_secret_value().strip()):
        return token
    if settings.database_url and not settings.database_url.get_secret_value().startswith("sqlite"):
        raise StartError(
            "With PostgreSQL, set HPNET_ADMIN_TOKEN, so that all replicas agree on it."
        )
    path = settings.data_dir / TOKEN_FILE
    try:
        if not path.exists():
            _create(path)
        token = path.read_text().strip()
    except OSError as error:
        raise StartError(
            f"Can't keep the admin token in {path}: {error.strerror}. Set HPNET_DATA_DIR to a "
            "folder that can be written."
        ) from None
    if not token:
        raise StartError(f"{path} is empty. Delete it, and the server makes a new token.")
    return token


def _create(path: Path) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    # Linked into place whole, so that servers that start together all read the same token.
    with tempfile.NamedTemporaryFile("w", dir=path.parent) as file, suppress(FileExistsError):
        print(secrets.token_hex(24), file=file, flush=True)
        os.fsync(file.fileno())
        path.hardlink_to(file.name)
