"""A real S3 server for tests: SeaweedFS, on free loopback ports and with its telemetry off.

def test_something(bucket):
    bucket.upload(folder, "models/first")
    Bundle.open(f"{bucket}/models/first")
"""

import atexit
import itertools
import json
import os
import shutil
import socket
import subprocess
import tempfile
import threading
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path

import boto3
import pytest
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from serving import eventually

BUCKET = "tests"
KEY, READ_ONLY_KEY, SECRET = "key-of-the-tests", "key-that-only-reads", "secret-of-the-tests"
_PORTS = [
    f"{part}.port{grpc}" for part in ("master", "volume", "filer", "s3") for grpc in ("", ".grpc")
]


def _listener():
    return socket.create_server(("127.0.0.1", 0))


class Seaweed:
    def __init__(self):
        if not (program := shutil.which("weed")):
            pytest.skip("needs SeaweedFS's `weed` on the PATH (conda-forge's `seaweedfs`)")
        self._folder, self._names = Path(tempfile.mkdtemp(prefix="hpnet-s3-")), itertools.count()
        rights = {KEY: ["Admin", "Read", "List", "Write"], READ_ONLY_KEY: ["Read", "List"]}
        identities = [
            {"name": key, "actions": may, "credentials": [{"accessKey": key, "secretKey": SECRET}]}
            for key, may in rights.items()
        ]
        (self._folder / "s3.json").write_text(json.dumps({"identities": identities}))
        with ExitStack() as stack:
            ports = {name: stack.enter_context(_listener()).getsockname()[1] for name in _PORTS}
        options = ports | {
            "ip": "127.0.0.1",
            "ip.bind": "127.0.0.1",
            "dir": self._folder,
            "master.telemetry": "false",
            "master.volumeSizeLimitMB": 64,
            "master.peers": "none",
            "master.electionTimeout": "500ms",
            "master.heartbeatInterval": "100ms",
            "volume.max": 1000,
            "volume.minFreeSpace": "1MiB",
            "filer.localSocket": self._folder / "filer.sock",
            "s3": "true",
            "s3.config": self._folder / "s3.json",
            "s3.localSocket": self._folder / "s3.sock",
            "s3.port.iceberg": 0,
        }
        self._ports, self.port, self.relay = ports.values(), ports["s3.port"], None
        with (self._folder / "log").open("wb") as log:
            command = [program, "server", *(f"-{name}={value}" for name, value in options.items())]
            self._process = subprocess.Popen(command, cwd=self._folder, stderr=log, env={})
        atexit.register(self._close)
        self.client = boto3.Session(KEY, SECRET, region_name="us-east-1").client(
            "s3",
            endpoint_url=f"http://127.0.0.1:{self.port}",
            config=Config(retries={"total_max_attempts": 1}, proxies={}),
        )
        eventually(self._takes_objects, 60)
        self.relay = Relay(self.port)

    def new_prefix(self):
        """All tests share one bucket, since each would need a volume."""
        return f"test{next(self._names)}/"

    def _takes_objects(self):
        assert self._process.poll() is None, (self._folder / "log").read_text()
        with suppress(BotoCoreError, ClientError):
            if not self.client.list_buckets().get("Buckets"):
                self.client.create_bucket(Bucket=BUCKET)
            return self.client.put_object(Bucket=BUCKET, Key="first", Body=bytes(4096))

    def _close(self):
        if self.relay:
            self.relay.close()
        self._process.kill()
        self._process.wait()
        shutil.rmtree(self._folder)
        for port in self._ports:  # no option moves these
            for file in Path("/tmp").glob(f"seaweedfs-*-grpc-{port}.sock"):
                file.unlink()


class Relay:
    """Passes connections on to the server, so that an outage can begin and end at once."""

    def __init__(self, port):
        self._listener, self._open, self.up = _listener(), [], True
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        threading.Thread(target=self._accept, args=[port], daemon=True).start()

    def _accept(self, port):
        with suppress(OSError):
            while near := self._listener.accept()[0]:
                if not self.up:
                    near.close()
                    continue
                far = socket.create_connection(("127.0.0.1", port))
                self._open += [near, far]
                for ends in ((near, far), (far, near)):
                    ends[1].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=self._copy, args=ends, daemon=True).start()

    def _copy(self, source, target):
        with suppress(OSError):
            while data := source.recv(2**16):
                target.sendall(data)
            target.shutdown(socket.SHUT_WR)

    def cut(self):
        self.up = False
        while self._open:
            with suppress(OSError), self._open.pop() as end:
                end.shutdown(socket.SHUT_RDWR)

    def close(self):
        self.cut()
        with suppress(OSError), self._listener:
            self._listener.shutdown(socket.SHUT_RDWR)


class Bucket:
    """One test's part, which prints as its address. Its methods work during an outage too."""

    def __init__(self, server):
        self._client, self._relay, self._prefix = server.client, server.relay, server.new_prefix()

    def __str__(self):
        return f"s3://{BUCKET}/{self._prefix[:-1]}"

    def put(self, key, data):
        self._client.put_object(Bucket=BUCKET, Key=self._prefix + key, Body=data)

    def delete(self, key):
        self._client.delete_object(Bucket=BUCKET, Key=self._prefix + key)

    def objects(self):
        listed = self._client.list_objects_v2(Bucket=BUCKET, Prefix=self._prefix)
        return {each["Key"].removeprefix(self._prefix) for each in listed.get("Contents", [])}

    def upload(self, folder, prefix, without=()):
        """As a tool such as `aws s3 sync` does."""
        for file in folder.rglob("*"):
            if file.is_file() and file.name not in without:
                self.put(f"{prefix}/{file.relative_to(folder).as_posix()}", file.read_bytes())
        return f"{self}/{prefix}"

    @contextmanager
    def outage(self):
        self._relay.cut()
        try:
            yield
        finally:
            self._relay.up = True


shared_seaweed = cache(Seaweed)


@pytest.fixture(scope="session", autouse=True)
def early_seaweed(request):
    """A new server holds writes back for 15 seconds, which pass while other tests run."""
    if shutil.which("weed") and any("bucket" in t.fixturenames for t in request.session.items):
        shared_seaweed()


@pytest.fixture
def bucket(monkeypatch, tmp_path):
    """An empty bucket and an empty cache. With keys and server given, boto3 asks nobody else."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    variables = {
        "AWS_ACCESS_KEY_ID": KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_MAX_ATTEMPTS": "1",
        "no_proxy": "127.0.0.1",
        "HPNET_CACHE_DIR": str(tmp_path / "cache"),
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("AWS_ENDPOINT_URL", shared_seaweed().relay.url)
    return Bucket(shared_seaweed())
