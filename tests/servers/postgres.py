"""A real PostgreSQL for tests, in a temporary folder and on a free loopback port.

url = shared_postgres().new_database()
"""

import atexit
import itertools
import os
import random
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import psycopg
import pytest


def _free_port():
    """Below those that the system hands out, so that no other test gets it during an outage."""
    while True:
        port = random.SystemRandom().randrange(20_000, 32_000)
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port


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
        self.port = _free_port()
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

    @contextmanager
    def pooled(self, url):
        """The same database behind PgBouncer, with two connections that change hands."""
        if not (program := shutil.which("pgbouncer", path=f"{os.defpath}:/usr/sbin")):
            pytest.skip("needs PgBouncer (Debian's `pgbouncer`)")
        port, config = _free_port(), self._folder / "pgbouncer.ini"
        config.write_text(
            f"[databases]\n* = host=127.0.0.1 port={self.port} user=hpnet\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            "auth_type = any\npool_mode = transaction\ndefault_pool_size = 2\n"
            "server_round_robin = 1\n"
        )
        with subprocess.Popen([program, "--quiet", config], user=self._user) as process:
            try:
                while process.poll() is None:
                    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                        break
                    time.sleep(0.02)
                yield url.replace(f":{self.port}/", f":{port}/")
            finally:
                process.kill()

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
    """One server for each process of the test run. Skips the test where there is none to start."""
    server = Postgres()
    atexit.register(server.close)
    return server


def database_url(kind):
    """For tests parametrised over "sqlite" and "postgresql". None means the default SQLite."""
    return shared_postgres().new_database() if kind == "postgresql" else None
