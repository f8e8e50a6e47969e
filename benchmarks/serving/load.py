"""A load generator for loopback, on uvloop and httptools.

Unlike wrk it knows which image each reply is for, can offer load at a fixed rate, and never copies
a large body. The benchmarks print its share of the cores, to show that it is not the limit.
"""

import asyncio
import itertools
import random
import time
from typing import NamedTuple

import httptools

PATIENCE = 30
"""Seconds after which a request that is still unanswered at the end of a run counts as failed."""

_serials = itertools.count()
_DIGITS = 16


class Request(NamedTuple):
    """A serial number goes between `body` and `end`, so that no two uploads are the same."""

    head: bytes
    body: bytes = b""
    end: bytes = b""


class Reply(NamedTuple):
    index: int
    sent: float
    received: float
    status: int
    """0 if the connection failed."""
    body: bytes

    @property
    def milliseconds(self):
        return 1000 * (self.received - self.sent)


def post(body, path="/classify", kind="application/octet-stream", end=b""):
    head = f"POST {path} HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Type: {kind}\r\n"
    length = len(body) + _DIGITS + len(end)
    return Request(f"{head}Content-Length: {length}\r\n\r\n".encode(), body, end)


def get(path):
    return Request(f"GET {path} HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n".encode())


class Connection(asyncio.Protocol):
    """One request at a time. `replied` is called once for each, however it ends."""

    def __init__(self, replied):
        self.replied, self.parser = replied, httptools.HttpResponseParser(self)
        self.data_received = self.parser.feed_data
        self.asked = self.transport = None

    def connection_made(self, transport):
        self.transport = transport

    def send(self, index, request, since=None):
        self.asked, self.body = (index, since or time.perf_counter()), b""
        end = b"%0*d%s" % (_DIGITS, next(_serials), request.end) if request.body else b""
        self.transport.writelines([request.head, request.body, end])

    def on_body(self, body):
        self.body += body

    def on_message_complete(self):
        if not self.parser.should_keep_alive():
            self.transport.abort()
        self.finish(self.parser.get_status_code())

    def connection_lost(self, error):
        self.finish(0)

    def finish(self, status):
        if asked := self.asked:
            self.asked = None
            self.replied(self, Reply(*asked, time.perf_counter(), status, self.body))


async def connect(port, replied):
    loop = asyncio.get_running_loop()
    return (await loop.create_connection(lambda: Connection(replied), "127.0.0.1", port))[1]


class Load:
    """Sends the requests in turn, again and again, for the length of an `async with` block."""

    def __init__(self, port, requests):
        self.port, self.requests, self.replies = port, requests, []
        self.turns = itertools.cycle(range(len(requests)))
        self.sending, self.unanswered = True, 0
        self.connections, self.tasks = set(), set()

    async def __aenter__(self):
        self.spawn(self.drive())
        return self

    async def __aexit__(self, failure, *_):
        self.sending = False
        deadline = time.perf_counter() + PATIENCE
        while self.unanswered and not failure and time.perf_counter() < deadline:
            await asyncio.sleep(0.01)
        for task in self.tasks:
            task.cancel()
        for connection in list(self.connections):
            connection.finish(0)
            connection.transport.abort()

    def spawn(self, work):
        self.tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self.tasks.discard)

    def send(self, connection=None, since=None):
        """On a new connection, unless the one given is still open."""
        index = next(self.turns)
        self.unanswered += 1
        if connection and not connection.transport.is_closing():
            connection.send(index, self.requests[index], since)
        else:
            self.connections.discard(connection)
            self.spawn(self.send_anew(index, since or time.perf_counter()))

    async def send_anew(self, index, since):
        try:
            connection = await connect(self.port, self.replied)
        except OSError:
            await asyncio.sleep(0.1)
            self.replied(None, Reply(index, since, time.perf_counter(), 0, b""))
        else:
            self.connections.add(connection)
            connection.send(index, self.requests[index], since)

    def replied(self, connection, reply):
        self.unanswered -= 1
        self.replies.append(reply)
        if self.sending:
            self.freed(connection)


class ClosedLoop(Load):
    """Each client sends its next request as soon as it has a reply."""

    def __init__(self, port, requests, clients):
        super().__init__(port, requests)
        self.clients = clients

    async def drive(self):
        for _ in range(self.clients):
            if self.sending:
                self.send()
            # In one burst, a single worker process would accept every connection.
            await asyncio.sleep(0.4 / self.clients)

    def freed(self, connection):
        self.send(connection)


class OpenLoop(Load):
    """Poisson arrivals, whatever the server does. Latency counts from when a request was due."""

    def __init__(self, port, requests, rate, keep_alive=True):
        super().__init__(port, requests)
        self.rate, self.keep_alive, self.idle = rate, keep_alive, []

    async def drive(self):
        due, gaps = time.perf_counter(), random.Random(0)
        while self.sending:
            while due <= time.perf_counter():
                self.send(self.idle.pop() if self.idle else None, due)
                due += gaps.expovariate(self.rate)
            await asyncio.sleep(max(0.001, due - time.perf_counter()))

    def freed(self, connection):
        if self.keep_alive:
            self.idle.append(connection)
        elif connection:
            connection.transport.close()
