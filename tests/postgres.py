"""A real PostgreSQL for tests, in a temporary folder and on a free loopback port.

url = shared_postgres().new_database()
"""

import atexit
import itertools
import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import psycopg
import pytest


class Postgres:
    def __init__(self):
        found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
        if not found:
            pytest.skip("needs PostgreSQL under /usr/lib/postgresql (Debian's `postgresql`)")
        self._programs = found[-1].parent
        self._user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
        self._folder = Path(tempfile.mkdtemp(prefix="hpnet-postgres-"))
        self._names = itertools.count()
        if self._user:
            shutil.chown(self._folder, self._user)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self._run("initdb", "--no-sync", "--auth=trust", "-U", "hpnet", "-E", "UTF8", "--no-locale")
        self.start()

    def start(self):
        options = f"-p {self.port} -h 127.0.0.1 -c unix_socket_directories= -c fsync=off"
        self._run("pg_ctl", "start", "--wait", "--log", "server.log", "-o", options)

    def stop(self):
        self._run("pg_ctl", "stop", "--wait", "--mode", "fast")

    @contextmanager
    def outage(self):
        self.stop()
        try:
            yield
        finally:
            self.start()

    def new_database(self):
        """The URL of an empty database."""
        server, name = f"postgresql://hpnet@127.0.0.1:{self.port}", f"test{next(self._names)}"
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{server}/{name}"

    def close(self):
        self.stop()
        shutil.rmtree(self._folder)

    def _run(self, program, *arguments):
        command = [self._programs / program, "-D", self._folder / "data", *arguments]
        done = subprocess.run(
            command, user=self._user, cwd=self._folder, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr


@cache
def shared_postgres():
    """One server for the whole test run. Skips the test where there is none to start."""
    server = Postgres()
    atexit.register(server.close)
    return server


def database_url(kind):
    """For tests parametrised over "sqlite" and "postgresql". None means the default SQLite."""
    return shared_postgres().new_database() if kind == "postgresql" else None
