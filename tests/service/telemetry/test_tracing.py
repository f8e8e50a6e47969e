"""Real servers that export to a collector of the test's own, on loopback."""

import json
import os
import sys
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import grpc
import pytest
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2 as messages
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2_grpc as service
from PIL import Image

import toy
from hpnet.inference.networks import Networks
from hpnet_service.telemetry.tracing import Tracing
from serving import TOKEN, eventually, serve, spawn

TRACE, CALLER, KEY = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7", "a-secret-key"


class Collector(service.TraceServiceServicer):
    def __init__(self):
        self.exports = []

    def Export(self, request, context=None):
        self.exports += request.resource_spans
        return messages.ExportTraceServiceResponse()

    def spans(self, trace=""):
        spans = [s for each in self.exports for scope in each.scope_spans for s in scope.spans]
        return [span for span in spans if span.trace_id.hex().startswith(trace)]


def attributes(holder):
    return {a.key: getattr(a.value, a.value.WhichOneof("value")) for a in holder.attributes}


def parent(trace, sampled=True):
    return {"traceparent": f"00-{trace}-{CALLER}-0{sampled:d}"}


@contextmanager
def collecting(patch):
    collector = Collector()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            assert self.path == "/v1/traces"
            body = self.rfile.read(int(self.headers["content-length"]))
            collector.Export(messages.ExportTraceServiceRequest.FromString(body))
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as http:
        threading.Thread(target=http.serve_forever, args=[0.02]).start()
        for name in [name for name in os.environ if name.startswith("OTEL_")]:
            patch.delenv(name)
        patch.setenv("no_proxy", "127.0.0.1")
        patch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", f"http://127.0.0.1:{http.server_port}")
        try:
            yield collector
        finally:
            http.shutdown()


@pytest.fixture
def collector(monkeypatch):
    with collecting(monkeypatch) as running:
        yield running


@pytest.fixture(scope="module")
def run(tmp_path_factory, bundle):
    """What two workers have exported by the time that they end."""
    folder = tmp_path_factory.mktemp("traced")
    log, large = folder / "decisions", folder / "large.png"
    Image.new("RGB", (2100, 2100), (25, 200, 0)).save(large)
    settings = {"workers": 2, "decision_log": log, "api_keys": KEY, "root_path": "/hpnet"}
    with (
        pytest.MonkeyPatch.context() as patch,
        collecting(patch) as collector,
        spawn(folder, bundle, budget=1, **settings) as server,
    ):
        server.http.headers["authorization"] = f"Bearer {KEY}"
        path = f"/classify?reference=patient-7&api_key={KEY}"
        headers = parent(TRACE) | {"x-request-id": "order-7"}
        server.http.post(path, content=toy.image(0.1, 2, second_look=0.9), headers=headers)
        server.http.post("/classify", content=toy.image(), headers=parent("a" * 32, False))
        server.http.post("/classify", content=large.read_bytes(), headers=parent("b" * 32))
        server.admin.post("/review/claim", headers=parent("c" * 32))
        for probe in ("/healthz", "/hpnet/readyz", "/metrics", "/v2/models/hpnet/ready"):
            server.http.get(probe, headers=parent("d" * 32)).raise_for_status()
    lines = [json.loads(line) for line in log.read_text().splitlines()]
    return SimpleNamespace(collector=collector, decisions=lines, logged=server.logged())


def test_a_request_continues_its_callers_trace_and_holds_its_stages_in_order(run):
    request, *stages = sorted(run.collector.spans(TRACE), key=lambda s: s.start_time_unix_nano)
    assert (request.name, request.parent_span_id.hex()) == ("POST /classify", CALLER)
    assert attributes(request)["hpnet.request_id"] == "order-7"
    names = ["queue", "decode", "hpnet", "classifier costly", "store for review"]
    assert list(dict.fromkeys(stage.name for stage in stages)) == names
    assert {stage.parent_span_id for stage in stages} == {request.span_id}
    assert max(stage.end_time_unix_nano for stage in stages) <= request.end_time_unix_nano
    assert {attributes(e.resource)["service.name"] for e in run.collector.exports} == {"hpnet"}


def test_log_lines_have_the_trace_id_also_where_it_is_not_sampled(run):
    traces = [TRACE, "a" * 32, "b" * 32]
    assert [line["trace_id"] for line in run.decisions] == traces
    assert [line["trace_id"] for line in run.logged if line.get("handler") == "/classify"] == traces


def test_a_large_image_is_traced_on_its_own_way(run):
    names = Counter(span.name for span in run.collector.spans("b" * 32))
    assert (names["decode"], names["hpnet"]) == (2, 1)  # its header, and then all of it


def test_probes_and_unsampled_requests_leave_no_span(run):
    assert {span.trace_id.hex() for span in run.collector.spans()} == {TRACE, "b" * 32, "c" * 32}


@pytest.mark.parametrize("secret", [KEY, TOKEN, "patient-7"])
def test_no_key_token_or_reference_is_exported(run, secret):
    assert secret not in str(run.collector.exports)


def test_requests_that_share_a_batch_get_only_the_classifiers_of_their_own_images(
    tmp_path, bundle, collector, monkeypatch
):
    gate, decide = threading.Event(), Networks.decide
    sent = {"1" * 32: toy.image(0.9), "2" * 32: toy.image(0.1, 2)}
    monkeypatch.setattr("hpnet_service.classify.scheduler.usable_cores", lambda: 1)
    with serve(tmp_path, bundle=bundle, budget=1) as server, ThreadPoolExecutor() as pool:
        monkeypatch.setattr(Networks, "decide", lambda *given: gate.wait(20) and decide(*given))
        pool.submit(server.classify, toy.image())
        eventually(lambda: server.metric("hpnet_queue_depth") == 1)
        eventually(lambda: 'stage="decode"' in server.http.get("/metrics").text)
        for trace, data in sent.items():
            pool.submit(server.http.post, "/classify", content=data, headers=parent(trace))
        eventually(lambda: server.metric("hpnet_queue_depth") == 3)
        gate.set()
    hard, easy = ({s.name: attributes(s) for s in collector.spans(trace)} for trace in sent)
    assert hard["hpnet"] == easy["hpnet"] == {"hpnet.images": 1, "hpnet.batch_size": 2}
    assert easy["classifier costly"] == {"hpnet.images": 1, "hpnet.batch_size": 1}
    assert hard.keys() ^ easy.keys() == {"classifier costly", "store for review"}


def test_spans_go_over_grpc_under_the_name_that_is_given(tmp_path, bundle, collector, monkeypatch):
    with ThreadPoolExecutor(1) as pool:
        receiver = grpc.server(pool)
        service.add_TraceServiceServicer_to_server(collector, receiver)
        port = receiver.add_insecure_port("127.0.0.1:0")
        receiver.start()
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", f"http://127.0.0.1:{port}")
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc")
        monkeypatch.setenv("OTEL_SERVICE_NAME", "line-3")
        with serve(tmp_path, bundle=bundle) as server:
            server.classify(toy.image())
        receiver.stop(None).wait()
    assert "POST /classify" in {span.name for span in collector.spans()}
    assert attributes(collector.exports[0].resource)["service.name"] == "line-3"


@pytest.mark.parametrize(
    ("name", "value", "warning"),
    [
        ("OTEL_SDK_DISABLED", "True", ""),
        ("OTEL_TRACES_EXPORTER", "none", ""),
        ("OTEL_TRACES_EXPORTER", "zipkin", "otlp or none, not zipkin"),
        ("OTEL_EXPORTER_OTLP_PROTOCOL", "http/json", "or grpc, not http/json"),
    ],
)
def test_variables_that_allow_no_traces_raise_no_error(
    collector, monkeypatch, caplog, name, value, warning
):
    monkeypatch.setenv(name, value)
    assert Tracing().provider is None
    assert warning in caplog.text
    assert ("none will be sent" in caplog.text) == bool(warning)


def test_without_the_extra_it_serves_and_names_it(tmp_path, bundle, collector, monkeypatch, caplog):
    monkeypatch.setitem(sys.modules, "opentelemetry.sdk", None)
    with serve(tmp_path, bundle=bundle) as server:
        server.classify(toy.image())
    assert "Tracing needs the `otel` extra" in caplog.text
