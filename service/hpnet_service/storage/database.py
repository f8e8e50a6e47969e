"""SQLite or PostgreSQL, behind the same two kinds of transaction."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path

import sqlalchemy as sa
from sqlalchemy import exc
from sqlalchemy.dialects import postgresql, sqlite

from hpnet_service.errors import DatabaseAway, StartError
from hpnet_service.settings import Settings
from hpnet_service.storage import engine
from hpnet_service.storage.file import DatabaseFile
from hpnet_service.storage.health import Health, fault_of
from hpnet_service.storage.tables import policies

_MIGRATIONS = Path(__file__).with_name("migrations")
_MIGRATION_LOCK = int.from_bytes(b"hpnet")
_PAGES_TO_FREE = 2**16
"""256 MiB. Each takes a write, and others wait meanwhile."""
_PAGES_AT_ONCE = 128
_AWAY = "The database can't be used just now."


class Database:
    """Safe across threads. Its calls block, so keep them off the event loop."""

    def __init__(self, settings: Settings) -> None:
        self.engine = engine.create(settings)
        self.sqlite = self.engine.name == "sqlite"
        self.health = Health()
        self._file = DatabaseFile(Path(str(self.engine.url.database))) if self.sqlite else None
        self._writer = threading.Lock()

    @contextmanager
    def read(self) -> Iterator[sa.Connection]:
        """Each statement sees what was committed before it. Raises `DatabaseAway`."""
        self._check_file()
        try:
            with self.engine.connect() as connection:
                if self._file:
                    self._file.remember()
                yield connection
        except (exc.DBAPIError, exc.TimeoutError) as error:
            if fault := fault_of(cause := getattr(error, "orig", None)):
                self.health.met(fault, cause)
            elif not isinstance(
                error, exc.OperationalError | exc.InterfaceError | exc.TimeoutError
            ):
                raise
            raise DatabaseAway(_AWAY) from error
        self._check_file()  # or a commit to a deleted file would count as stored

    @contextmanager
    def write(self) -> Iterator[sa.Connection]:
        """A transaction that is on disk when the block ends. Raises `DatabaseAway`."""
        with self._turn(), self.read() as connection, connection.begin():
            if self.sqlite:
                # A transaction that reads first can't wait for the write lock later: it fails.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    @contextmanager
    def alone(self) -> Iterator[sa.Connection]:
        """A turn at writing, for statements that can't run in a transaction."""
        with self._turn(), self.read() as connection:
            yield (
                connection
                if self.sqlite
                else connection.execution_options(isolation_level="AUTOCOMMIT")
            )

    @contextmanager
    def explained(self) -> Iterator[None]:
        """For commands, whose user may see what a request's may not: why the database failed."""
        try:
            yield
        except (DatabaseAway, exc.DBAPIError) as error:
            cause = getattr(error.__cause__, "orig", error.__cause__ or error)
            url = self.engine.url.set(query={})  # which can hold a password too
            raise StartError(f"Can't use the database {url}: {cause}") from None

    def check_room(self) -> None:
        """Raises `DatabaseAway` if images would take the room that labels and a purge need."""
        if not self._file:
            return
        with self.read() as connection:
            if not (shortfall := self._file.shortfall()):
                return
            reusable = pragma(connection, "freelist_count") * pragma(connection, "page_size")
        if reusable < shortfall:
            cause = OSError("Its disk is nearly full. Export and purge, or make room.")
            raise DatabaseAway(_AWAY) from cause

    def has_room(self, size: int) -> bool:
        return not self._file or self._file.free() > size

    def reserve_released(self) -> AbstractContextManager[None]:
        """For the writes that lead out of a full disk."""
        return self._file.reserve_released() if self._file else nullcontext()

    @contextmanager
    def sparing(self, connection: sa.Connection) -> Iterator[None]:
        """Overwriting what is deleted takes its size again in the log."""
        if not (self._file and self._file.shortfall()):
            yield
            return
        pragma(connection, "secure_delete = OFF")
        try:
            yield
        finally:
            pragma(connection, "secure_delete = ON")

    def shrink(self) -> None:
        """Give a full disk some of SQLite's free pages. New images reuse the rest."""
        if not (self._file and self._file.shortfall()):
            return
        for _ in range(_PAGES_TO_FREE // _PAGES_AT_ONCE):
            with self.write() as connection, self.sparing(connection):
                free = pragma(connection, "auto_vacuum") and pragma(connection, "freelist_count")
                for _ in range(min(free, _PAGES_AT_ONCE)):
                    connection.exec_driver_sql("PRAGMA incremental_vacuum(1)").close()
            self.checkpoint()
            if free <= _PAGES_AT_ONCE:
                return

    def checkpoint(self) -> None:
        """Copy SQLite's log into its file, so that the next write can reuse the log's room."""
        if self.sqlite:
            with suppress(DatabaseAway), self.read() as connection:
                pragma(connection, "wal_checkpoint")

    def insert(self, table: sa.Table) -> sqlite.Insert | postgresql.Insert:
        """An INSERT that can take an ON CONFLICT clause."""
        return sqlite.insert(table) if self.sqlite else postgresql.insert(table)

    def migrate(self) -> None:
        """Bring the tables up to date. Replicas that start together take turns."""
        newest = max(file.name[:4] for file in _MIGRATIONS.glob("versions/[0-9]*.py"))
        with self.reserve_released(), self.write() as connection:
            if not self.sqlite:
                connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
            present = sa.inspect(connection).has_table
            if present("alembic_version"):
                found = connection.scalar(sa.text("SELECT version_num FROM alembic_version"))
                if found and not present(policies.name):
                    raise StartError(
                        "The database holds the tables of another program. Name an empty one in "
                        "HPNET_DATABASE_URL."
                    )
                if found and found >= newest:  # newer during a rolling upgrade
                    return
            # Slow to import, and seldom needed.
            from alembic import command
            from alembic.config import Config

            config = Config(attributes={"connection": connection})
            config.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
            command.upgrade(config, "head")

    def close(self) -> None:
        self.engine.dispose()
        if self._file:
            self._file.forget()

    def _check_file(self) -> None:
        if self._file and (lost := self._file.lost()):
            cause = OSError(f"{lost} was deleted or replaced. Restart the server.")
            raise DatabaseAway(_AWAY) from cause

    @contextmanager
    def _turn(self) -> Iterator[None]:
        """SQLite's writers poll for its lock with growing sleeps, so ours queue here instead."""
        if not self.sqlite:
            yield
            return
        if not self._writer.acquire(timeout=engine.BUSY_SECONDS):
            raise DatabaseAway(_AWAY)
        try:
            yield
        finally:
            self._writer.release()


def pragma(connection: sa.Connection, name: str) -> int:
    return int(connection.exec_driver_sql(f"PRAGMA {name}").one()[0])
