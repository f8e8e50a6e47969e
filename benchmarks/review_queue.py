"""Times a reviewer's claim and label over HTTP, with a long backlog, on both databases.

    python benchmarks/review_queue.py [--items 100000] [--database sqlite|postgresql] [--plans]

It starts its own server and PostgreSQL with the tests' tools, and both databases sync each commit.
"""

import argparse
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np
import sqlalchemy as sa

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

import toy
from hpnet_service.review import leases
from hpnet_service.review.documents import LeasedChoice
from postgres import Postgres
from reviewing import Reviewer, classify_all, hire, status, stored
from serving import spawn

ROUNDS = 500
CLASSES = tuple(f"class {n}" for n in range(1000))


class DurablePostgres(Postgres):
    def start(self):
        options = f"-p {self.port} -h 127.0.0.1 -c unix_socket_directories="
        self._run("pg_ctl", "start", "--wait", "--log", "server.log", "-o", options)


def measure(folder, url, count):
    """Each claim's and label's milliseconds, while `count` or more images wait."""
    bundle = toy.write_bundle(folder / "bundle", classes=CLASSES, size=100)
    total, image = count + ROUNDS, toy.image(0.9)
    settings = {"review_max_items": total, "review_wait_seconds": 60, "audit_rate": 0}
    with spawn(folder, bundle, database_url=url, **settings) as server:
        for first in range(0, total, 1000):
            numbers = range(first, min(first + 1000, total))
            classify_all(server, [image + str(number).encode() for number in numbers])
        reviewer, times = Reviewer(server, *hire(folder, url, "benchmark")), []
        for _ in range(ROUNDS):
            start = time.perf_counter()
            claim = reviewer.claim()
            claimed = time.perf_counter()
            reviewer.label(claim, CLASSES[-1])
            times.append((claimed - start, time.perf_counter() - claimed))
        assert status(server)["backlog"]["items"] == count
    return 1000 * np.array(times).T


def print_plans(folder, url):
    """Of every statement that a claim and a label run."""
    with stored(folder, url) as store:
        engine, ran = store.database.engine, []
        sa.event.listen(engine, "before_cursor_execute", lambda *call: ran.append(call[2:4]))
        claim = leases.claim(store, "plans")
        leases.label(store, claim.id, "plans", LeasedChoice(lease=claim.lease, label=CLASSES[0]))
        explain = "EXPLAIN QUERY PLAN" if store.database.sqlite else "EXPLAIN"
        with store.database.read() as connection:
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
