"""Where the database is, and how each connection to it is set up."""

import sqlite3
import time
from contextlib import suppress

import sqlalchemy as sa
from sqlalchemy import exc

from hpnet_service.errors import StartError
from hpnet_service.settings import Settings

FILE = "hpnet.db"
BUSY_SECONDS = 10

# Without these, a server that vanishes from the network holds a thread for many minutes.
_TIMEOUTS = {
    "connect_timeout": "3",
    "tcp_user_timeout": "5000",
    "keepalives_idle": "5",
    "keepalives_interval": "2",
}


def create(settings: Settings) -> sa.Engine:
    url = _url(settings)
    sqlite = url.get_backend_name() == "sqlite"
    engine = sa.create_engine(
        url,
        # Behind PgBouncer, a prepared statement stays on a connection that others get next.
        connect_args={"timeout": BUSY_SECONDS} if sqlite else {"prepare_threshold": None},
        pool_pre_ping=not sqlite,
        pool_timeout=BUSY_SECONDS,
        hide_parameters=True,  # they can be images, and errors reach the log
    )
    if sqlite:
        sa.event.listen(engine, "connect", _configure_sqlite)
    return engine


def _url(settings: Settings) -> sa.URL:
    if settings.database_url is None:
        file = settings.data_dir.absolute() / FILE
        try:
            settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
            with suppress(FileExistsError):  # it holds images, and the folder may be open to all
                file.touch(0o600, exist_ok=False)
        except OSError as error:
            raise StartError(
                f"Can't make {file}: {error.strerror}. Set HPNET_DATA_DIR to a folder that can be "
                "written."
            ) from None
        return sa.URL.create("sqlite", database=str(file))
    hint = "HPNET_DATABASE_URL is postgresql://USER:PASSWORD@HOST/NAME or sqlite:///FILE."
    try:
        url = sa.make_url(settings.database_url.get_secret_value().strip())
    except (exc.ArgumentError, ValueError):
        raise StartError(hint) from None
    if url.get_backend_name() in ("postgres", "postgresql"):
        if "@" in f"{url.host}{url.database}":  # the password's end, which errors would quote
            raise StartError("In the password of HPNET_DATABASE_URL, write each @ as %40.")
        return url.set(drivername="postgresql+psycopg", query={**_TIMEOUTS, **url.query})
    if url.drivername != "sqlite" or url.database in (None, "", ":memory:"):
        raise StartError(hint)
    return url


def _configure_sqlite(connection: sqlite3.Connection, _: object) -> None:
    connection.isolation_level = None  # `write` begins transactions, so that they cover DDL too
    deadline = time.monotonic() + BUSY_SECONDS
    while True:
        try:
            if connection.execute("PRAGMA page_count").fetchall() == [(0,)]:
                connection.execute("PRAGMA auto_vacuum = INCREMENTAL")  # only a new file takes it
            connection.execute("PRAGMA journal_mode = WAL")
            break
        except sqlite3.OperationalError as error:
            # The first switch to WAL fails at once, whatever the timeout, if another is under way.
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.02)
    connection.execute("PRAGMA synchronous = FULL")
    connection.execute("PRAGMA foreign_keys = ON")
    connection.execute("PRAGMA secure_delete = ON")  # only some builds have it by default
    connection.execute("PRAGMA journal_size_limit = 8388608")
    connection.execute("PRAGMA schema_version").fetchall()  # opens the log
