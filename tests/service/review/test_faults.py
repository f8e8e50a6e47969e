import itertools
import os
import signal
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import httpx2
import pytest

import toy
from postgres import shared_postgres
from reviewing import Reviewer, classify_all, feed, hire, result, status, stored
from serving import eventually, serve, spawn


def assert_all_stored(server, queued):
    for answer, data in queued:
        assert server.admin.get(f"/review/{result(server, answer)['item']}/image").content == data


def test_twenty_reviewers_on_two_processes_label_each_item_once(tmp_path, bundle, database):
    settings = {"database_url": database, "audit_rate": 0, "review_wait_seconds": 30}
    with spawn(tmp_path, bundle, **settings) as one, spawn(tmp_path, bundle, **settings) as other:
        answers = classify_all(one, [toy.image(0.9, unique=n) for n in range(2000)])
        tokens = hire(tmp_path, database, *(f"reviewer {n}" for n in range(20)))

        def work(number):
            reviewer, done = Reviewer((one, other)[number % 2], tokens[number]), []
            while claim := reviewer.claim():
                reviewer.label(claim, toy.CLASSES[int(claim["reference"]) % 3])
                done.append((claim["reference"], f"reviewer {number}"))
            return done

        with ThreadPoolExecutor(20) as pool:
            working, cursor, followed = [pool.submit(work, n) for n in range(20)], "", []
            while True:  # the feed is read while labels are committed around it
                finished = all(each.done() for each in working)
                page = feed(other, cursor)
                cursor, followed = page["cursor"], followed + page["results"]
                if finished and not page["more"]:
                    break
                time.sleep(0.02)
        leased = [pair for each in working for pair in each.result()]
        assert Counter(reference for reference, _ in leased) == Counter(map(str, range(2000)))
        assert sorted((entry["reference"], entry["by"]) for entry in followed) == sorted(leased)
        assert {entry["id"]: entry["label"] for entry in followed} == {
            answer["id"]: toy.CLASSES[n % 3] for n, answer in enumerate(answers)
        }
        assert (status(one)["labelled"], status(one)["backlog"]["items"]) == (2000, 0)


def test_every_queued_image_survives_kill_9(tmp_path, bundle, database):
    queued, serial = [], itertools.count()

    def load():
        with suppress(httpx2.TransportError):
            while True:
                data = toy.image(0.9, unique=f"{next(serial):020000}")
                if (answer := server.classify(data))["review"] == "queued":
                    queued.append((answer, data))

    with spawn(tmp_path, bundle, workers=2, database_url=database) as server:
        with ThreadPoolExecutor(8) as pool:
            clients = [pool.submit(load) for _ in range(8)]
            try:
                eventually(lambda: len(queued) >= 150)
            finally:
                os.killpg(server.process.pid, signal.SIGKILL)
        assert [client.result() for client in clients] == [None] * 8
    with serve(tmp_path, bundle=bundle, database_url=database) as server:
        assert_all_stored(server, queued)


def test_a_hung_database_stalls_nothing(start, tmp_path, database):
    server = start(review_wait_seconds=0.5)
    with stored(tmp_path, database) as queue, queue.locked():
        answers = [server.classify(toy.image(0.9, unique=n)) for n in range(60)]
        assert {answer["review"] for answer in answers} == {"not_queued"}
        assert server.classify(toy.image())["label"] == "cat"
        assert server.metric("hpnet_review_not_queued_total", cause="database") == 60
    eventually(lambda: server.classify(toy.image(0.9))["review"] == "queued")
    assert status(server)["backlog"]["items"] <= 2  # with the one whose commit hung


@pytest.mark.skipif(sys.platform != "linux", reason="limits the files of another process")
def test_a_full_disk_stops_only_the_queue(tmp_path, bundle):
    import resource

    with spawn(tmp_path, bundle, audit_rate=0) as server:
        pid, limit = server.process.pid, resource.RLIMIT_FSIZE
        usual = resource.prlimit(pid, limit)
        resource.prlimit(pid, limit, (2**21, usual[1]))
        images = [toy.image(0.9, unique=f"{n:0300000}") for n in range(12)]
        answers = [(server.classify(data), data) for data in images]
        queued = [pair for pair in answers if pair[0]["review"] == "queued"]
        assert 0 < len(queued) < 12
        assert server.metric("hpnet_review_not_queued_total", cause="database") == 12 - len(queued)
        assert server.classify(toy.image())["label"] == "cat"
        assert server.classify(toy.image(0.9, unique="0" * 2**22))["review"] == "not_queued"
        assert server.metric("hpnet_database_up") == 0
        resource.prlimit(pid, limit, usual)
        eventually(lambda: server.classify(images[-1])["review"] == "queued")
        eventually(lambda: server.metric("hpnet_database_up") == 1)
        assert_all_stored(server, queued)


def test_nothing_fails_or_is_lost_through_a_day_in_production(tmp_path, bundle):
    postgres, stop, balanced = shared_postgres(), threading.Event(), []
    toy.write_bundle(tmp_path / "models/new", classes=("x", "y", "z"))
    settings = {"database_url": postgres.new_database(), "drain_seconds": 2}
    serial, seen, rejected = itertools.count(), set(), []

    def load():
        while not stop.wait(0.05):
            for server in balanced:
                answer, data = server.classify(toy.image()), toy.image(0.9, unique=next(serial))
                seen.add((answer["label"], answer["threshold"]))
                rejected.append((server.classify(data), data))

    def all_serve(version):
        answers = [server.classify(toy.image(0.9)) for server in balanced]
        return {(a["policy_version"], a["review"]) for a in answers} == {(version, "queued")}

    with ExitStack() as stack, ThreadPoolExecutor() as pool:

        def join():
            replica = spawn(tmp_path, bundle, "--threshold", 0.4, **settings)
            balanced.append(stack.enter_context(replica))

        join()
        join()
        clients = [pool.submit(load) for _ in range(3)]
        try:
            balanced[0].admin.put("/admin/threshold", json={"threshold": 0.3})
            eventually(lambda: all_serve(2))
            swap = {"bundle": "new", "policy": {"threshold": 0.6}}
            balanced[1].admin.put("/admin/model", json=swap)
            for _ in range(2):
                join()
                balanced[0].process.terminate()
                balanced.pop(0)
            join()
            eventually(lambda: all_serve(3))
            with postgres.outage():
                eventually(lambda: rejected[-1][0]["review"] == "not_queued")
                eventually(lambda: all(s.metric("hpnet_database_up") == 0 for s in balanced))
            eventually(lambda: all_serve(3))
        finally:
            stop.set()
        assert [client.result() for client in clients] == [None] * 3
        assert seen - {("cat", 0.4), ("cat", 0.3)} == {("x", 0.6)}
        queued = [pair for pair in rejected if pair[0]["review"] == "queued"]
        assert len({answer["model"] for answer, _ in queued}) == 2
        assert_all_stored(balanced[-1], queued)
