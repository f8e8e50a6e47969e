"""Times a reviewer's claim and label over HTTP, with a long backlog, on both databases.

    python -m benchmarks.review.queue [--items 100000] [--database sqlite|postgresql] [--plans]

It starts its own server and PostgreSQL, and both databases sync each commit.
"""

import argparse
import base64
import secrets
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path

import httpx2
import numpy as np
import sqlalchemy as sa

from benchmarks.serving import servers
from hpnet_service.review import leases
from hpnet_service.review.documents import LeasedChoice
from hpnet_service.settings import Settings
from hpnet_service.storage.database import Database
from hpnet_service.storage.queue import Queue
from tests.inputs import toy
from tests.servers.postgres import Postgres

ROUNDS = 500
BATCH = 200
CLASSES = tuple(f"class {n}" for n in range(1000))


class DurablePostgres(Postgres):
    def start(self):
        options = f"-p {self.port} -h 127.0.0.1 -c unix_socket_directories="
        self._run("pg_ctl", "start", "--wait", "--log", "server.log", "-o", options)


def measure(folder, url, count):
    """Each claim's and label's milliseconds, while `count` or more images wait."""
    bundle = toy.write_bundle(folder / "bundle", classes=CLASSES, size=100)
    total, image, token = count + ROUNDS, toy.image(0.9), secrets.token_urlsafe()
    variables = {
        "HPNET_DATA_DIR": str(folder),
        "HPNET_ADMIN_TOKEN": token,
        "HPNET_REVIEW_MAX_ITEMS": str(total),
        "HPNET_REVIEW_WAIT_SECONDS": "60",
        "HPNET_AUDIT_RATE": "0",
        "HPNET_WORKERS": "1",
    } | ({"HPNET_DATABASE_URL": url} if url else {})
    with (
        servers.hpnet(bundle, **variables) as server,
        httpx2.Client(
            base_url=f"http://127.0.0.1:{server.port}",
            headers={"authorization": f"Bearer {token}"},
            timeout=60,
            trust_env=False,
        ) as http,
    ):
        for first in range(0, total, BATCH):
            files = [image + b"%d" % number for number in range(first, min(first + BATCH, total))]
            images = [{"image": base64.b64encode(file).decode()} for file in files]
            http.post("/classify/batch", json={"images": images}).raise_for_status()
        times = []
        for _ in range(ROUNDS):
            start = time.perf_counter()
            claim = http.post("/review/claim").raise_for_status().json()
            claimed = time.perf_counter()
            choice = {"lease": claim["lease"], "label": CLASSES[-1]}
            http.post(f"/review/{claim['id']}/label", json=choice).raise_for_status()
            times.append((claimed - start, time.perf_counter() - claimed))
        assert http.get("/admin/review/status").json()["backlog"]["items"] == count
    return 1000 * np.array(times).T


def print_plans(folder, url):
    """Of every statement that a claim and a label run."""
    settings = Settings(data_dir=folder, database_url=url)
    with closing(Database(settings)) as database:
        queue, ran = Queue(database, settings), []
        sa.event.listen(
            database.engine, "before_cursor_execute", lambda *call: ran.append(call[2:4])
        )
        claim = leases.claim(queue, "plans")
        leases.label(queue, claim.id, "plans", LeasedChoice(lease=claim.lease, label=CLASSES[0]))
        explain = "EXPLAIN QUERY PLAN" if database.sqlite else "EXPLAIN"
        with database.read() as connection:
            for statement, values in [each for each in ran if "WHERE" in each[0]]:
                print(" ".join(statement.split())[:90], file=sys.stderr)
                for step in connection.exec_driver_sql(f"{explain} {statement}", values):
                    print("   ", step[-1], file=sys.stderr)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=100_000)
    parser.add_argument("--database", choices=["sqlite", "postgresql"])
    parser.add_argument("--plans", action="store_true", help="also print the query plans")
    given = parser.parse_args()
    print(f"{given.items:,} images waiting, {len(CLASSES):,} classes, {ROUNDS} rounds.\n")
    print("| Database | Request | Median, ms | 99th percentile, ms |\n|---|---|---|---|")
    for kind in [given.database] if given.database else ["sqlite", "postgresql"]:
        with ExitStack() as stack:
            folder, url = Path(stack.enter_context(tempfile.TemporaryDirectory())), None
            if kind == "postgresql":
                url = stack.enter_context(closing(DurablePostgres())).new_database()
            timed = measure(folder, url, given.items)
            for name, times in zip(["claim", "label"], timed, strict=True):
                median, slow = np.percentile(times, [50, 99])
                print(f"| {kind} | {name} | {median:.1f} | {slow:.1f} |", flush=True)
            if given.plans:
                print_plans(folder, url)


if __name__ == "__main__":
    main()
