import base64
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from standardwebhooks import Webhook

import toy
from hpnet_service.errors import StartError
from hpnet_service.metrics import Metrics
from hpnet_service.review.metrics import ReviewMetrics
from hpnet_service.review.results import backlog, webhooks
from hpnet_service.settings import Settings
from hpnet_service.storage.tables import deliveries
from reviewing import Reviewer, classify_all, feed, result, stored
from serving import eventually, serve, spawn

SECRET = "whsec_" + base64.b64encode(b"the secret of these tests only").decode()


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        status = self.server.status
        event = Webhook(SECRET).verify(body, dict(self.headers))
        self.server.calls.append((status, self.headers["webhook-id"], event))
        if start := self.server.trickled.get(event["data"]["reference"]):
            self.trickle(start)
        else:
            self.send_response(status)
            self.end_headers()

    def trickle(self, start):
        with suppress(OSError):
            self.wfile.write(start)
            for _ in range(1200):
                self.wfile.write(b"x")
                time.sleep(0.05)

    def log_message(self, *_):
        pass


@pytest.fixture
def receiver():
    with ThreadingHTTPServer(("127.0.0.1", 0), Receiver) as server:
        server.socket.listen(64)
        server.status, server.calls = 204, []
        server.trickled = {
            "header": b"HTTP/1.1 200 OK\r\nx-slow: ",
            "body": b"HTTP/1.1 200 OK\r\ncontent-length: 9999\r\n\r\n",
        }
        url = f"http://127.0.0.1:{server.server_port}/hook"
        server.settings = {"webhook_url": url, "webhook_secret": SECRET}
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        yield server
        server.shutdown()


def test_an_event_says_whose_result_it_is(receiver, tmp_path, bundle):
    keys = {"named_keys": "shop=s,lab=l", "api_keys": "u"}
    with serve(tmp_path, bundle=bundle, **keys, **receiver.settings) as server:
        for key in "slu":
            headers = {"authorization": f"Bearer {key}"}
            server.http.post(f"/classify?reference={key}", content=toy.image(0.9), headers=headers)
        eventually(lambda: len(receiver.calls) == 3)
    told = {
        event["data"]["reference"]: event["data"]["application"] for *_, event in receiver.calls
    }
    assert told == {"s": "shop", "l": "lab", "u": None}


def test_each_event_is_signed_and_sent_once_by_one_of_two_replicas(receiver, start):
    server, other = start(**receiver.settings), start(**receiver.settings)
    answers = classify_all(server, [toy.image(0.9, unique=n % 20) for n in range(40)])
    Reviewer(other).label_all("dog")
    answers.append(server.classify(toy.image(0.9, unique=0), reference="40"))
    eventually(
        lambda: sum(s.metric("hpnet_webhook_deliveries_total") for s in (server, other)) >= 82
    )
    events = [event for _, _, event in receiver.calls]
    assert sorted((e["type"], e["data"]["id"], e["data"]["reference"]) for e in events) == sorted(
        (kind, a["id"], a["reference"]) for a in answers for kind in ("rejected", "labelled")
    )
    labelled = next(event["data"] for event in events if event["type"] == "labelled")
    assert labelled == result(server, labelled)


def test_a_refused_event_is_sent_again_even_after_a_restart(receiver, tmp_path, bundle, database):
    settings = {"bundle": bundle, "database_url": database, **receiver.settings}
    receiver.status = 500
    with serve(tmp_path, **settings) as server:
        server.classify(toy.image(0.9))
        eventually(lambda: server.metric("hpnet_webhook_deliveries_total", outcome="failed"))
    receiver.status = 200
    with serve(tmp_path, **settings) as server:
        eventually(lambda: server.metric("hpnet_webhook_deliveries_total", outcome="delivered"))
    assert (receiver.calls[0][0], receiver.calls[-1][0]) == (500, 200)
    assert receiver.calls[0][1:] == receiver.calls[-1][1:]


@pytest.mark.parametrize(("part", "outcome"), [("header", "failed"), ("body", "delivered")])
def test_a_reply_that_trickles_holds_up_no_later_event(
    part, outcome, receiver, tmp_path, bundle, monkeypatch
):
    monkeypatch.setattr(webhooks, "TIMEOUT_SECONDS", 1)
    with serve(tmp_path, bundle=bundle, audit_rate=0, **receiver.settings) as server:
        server.classify(toy.image(0.9), reference=part)
        eventually(lambda: server.metric("hpnet_webhook_deliveries_total", outcome=outcome))
        later = server.classify(toy.image(0.9, unique=1))
        eventually(lambda: later["id"] in [event["data"]["id"] for _, _, event in receiver.calls])


def test_sigterm_ends_a_delivery_that_trickles_and_keeps_its_event(receiver, tmp_path, bundle):
    with spawn(tmp_path, bundle, audit_rate=0, **receiver.settings) as server:
        answer = server.classify(toy.image(0.9), reference="header")
        eventually(lambda: receiver.calls)
        server.process.terminate()
        server.process.wait(webhooks.TIMEOUT_SECONDS - 2)
    with stored(tmp_path) as queue, queue.database.read() as connection:
        [kept] = connection.execute(deliveries.select())
    assert (kept.result, kept.attempts) == (answer["id"], 1)


def test_a_backlog_past_its_bound_loses_the_oldest_events_that_the_feed_has(
    receiver, start, tmp_path, database, monkeypatch
):
    receiver.status, room = 500, 4
    server = start(**receiver.settings)
    waits = server.classify(toy.image(0.9))
    reviewer = Reviewer(server)
    reviewer.claim()
    labelled = []
    for number in range(3):
        labelled.append(server.classify(toy.image(0.9, unique=number))["id"])
        reviewer.label_all("dog")
    monkeypatch.setattr(backlog, "SPARE_EVENTS", 1)
    with stored(tmp_path, database, review_max_items=room - 1) as queue:
        backlog.trim(queue, ReviewMetrics(Metrics()))
        with queue.database.read() as connection:
            kept = {(row.result, row.revision) for row in connection.execute(deliveries.select())}
    assert kept == {(waits["id"], 0), (labelled[1], 2), (labelled[2], 0), (labelled[2], 3)}
    assert [each["id"] for each in feed(server)["results"]] == labelled


@pytest.mark.parametrize("secret", [None, "whsec_c2hvcnQ=", "not base64, but long enough to pass"])
def test_a_webhook_needs_a_real_secret(secret):
    with pytest.raises(StartError, match=r"HPNET_WEBHOOK_SECRET.*openssl rand"):
        Settings.load(webhook_url="http://127.0.0.1/hook", webhook_secret=secret)
    with pytest.raises(StartError, match="HPNET_WEBHOOK_URL"):
        Settings.load(webhook_url="127.0.0.1/hook", webhook_secret=SECRET)
