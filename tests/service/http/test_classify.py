import base64
import http.client
import io
import socket
import struct
import zlib
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from starlette.testclient import TestClient

import toy
from hpnet import ImageError, Predictor
from hpnet_service.app import create_app
from hpnet_service.instance import Instance
from hpnet_service.models.workers import Workers
from hpnet_service.settings import Settings
from serving import restart, serve
from shared_data import shared

DOG = toy.image(0.1, 1)


def b64(data):
    return base64.b64encode(data).decode()


def problem(response, status):
    assert response.status_code == status, response.text
    assert response.headers["content-type"] == "application/problem+json"
    assert response.json()["status"] == status
    return response.json()["detail"]


def response_on(link):
    response = http.client.HTTPResponse(link)
    response.begin()
    return response


def encoded(size, format, mode="RGB", colour=(25, 128, 0)):
    Image.new(mode, size, colour).save(buffer := io.BytesIO(), format)
    return buffer.getvalue()


def test_an_easy_image_is_accepted(server):
    answer = server.classify(DOG, reference="order 7/é")
    assert (answer["status"], answer["label"], answer["review"]) == ("accepted", "dog", None)
    assert (answer["threshold"], answer["policy_version"]) == (0.5, 1)
    assert answer["reference"] == "order 7/é"
    assert answer["model"] == server.http.get("/model").json()["id"]


def test_a_hard_image_is_rejected_and_reaches_no_classifier(server):
    before = server.metric("hpnet_route_images_total")
    answer = server.classify(toy.image(0.9))
    assert (answer["status"], answer["reason"], answer["label"]) == ("rejected", "hard", None)
    assert answer["review"] == "queued"
    assert server.metric("hpnet_route_images_total") == before


@pytest.mark.parametrize(
    "sent",
    [
        {"content": DOG, "headers": {"content-type": "application/x-www-form-urlencoded"}},
        {"content": DOG, "headers": {"content-type": "image/jpeg"}},
        {"content": DOG, "headers": {"content-type": "application/json"}},
        {"content": DOG, "headers": {"content-type": "multipart/form-data"}},
        {"files": {"anything": ("a.txt", DOG, "text/plain")}},
        {"files": {"image": (None, DOG)}},
        {"files": {"image": (None, DOG + bytes(3 * 2**20))}},
        {"files": {"image": ("large.png", DOG + bytes(3 * 2**20))}},
        {"files": {"photo": ("é.png", DOG)}, "data": {"note": "hello"}},
        {"json": {"image": b64(DOG)}},
        {"json": {"image": f"data:image/png;base64,{b64(DOG)}"}},
        {"json": {"image": base64.encodebytes(DOG).decode().replace("\n", "\r\n")}},
        {"json": {"image": b64(DOG + b"x" * ((1 - len(DOG)) % 3)).rstrip("=")}},
        {"json": {"image": base64.urlsafe_b64encode(DOG + b"\xff" * 6).decode()}},
        {"json": {"image": b64(DOG + bytes(400_000))}},
        {"content": f'\ufeff {{"image": "{b64(DOG)}"}}'.encode()},
    ],
)
def test_every_way_of_sending_an_image(server, sent):
    assert server.http.post("/classify", **sent).json()["label"] == "dog"


@pytest.mark.parametrize("format", ["JPEG", "WEBP", "TIFF", "BMP", "GIF", "AVIF"])
def test_formats_are_read_by_content(server, format):
    files = {"file": ("a.png", encoded((32, 32), format), "image/png")}
    assert server.http.post("/classify", files=files).json()["label"] == "dog"


@pytest.mark.parametrize("size", [(1, 1), (1, 20000), (8000, 6000)])
def test_odd_and_large_sizes(server, size):
    assert server.classify(encoded(size, "JPEG"))["label"] == "dog"


@pytest.mark.parametrize(
    ("sent", "status", "cause"),
    [
        ({"content": b""}, 422, "empty"),
        ({"content": b"hello, world"}, 415, "text"),
        ({"content": b"%PDF-1.7\n"}, 415, "PDF"),
        ({"content": b"%!PS-Adobe-3.0 EPSF-3.0\n"}, 415, "EPS"),
        ({"content": encoded((600, 600), "JPEG")[:3000]}, 422, "truncated"),
        ({"json": {"image": "https://example.invalid/a.jpg"}}, 422, "never fetches"),
        ({"json": {"image": "not base64!"}}, 422, "base64"),
        ({"json": {"img": "abc"}}, 422, "image"),
        ({"content": b'{"image": "\xff\xd8'}, 422, "JSON"),
        ({"files": [("a", ("a", DOG)), ("b", ("b", DOG))]}, 422, "/classify/batch"),
        ({"content": b"--x\r\n\r\nabc"}, 422, "boundary"),
        ({"content": DOG, "params": {"reference": "x" * 257}}, 422, "reference"),
        ({"content": DOG, "params": {"reference": "a\0b"}}, 422, "reference"),
    ],
)
def test_a_refusal_names_its_cause(server, sent, status, cause):
    assert cause in problem(server.http.post("/classify", **sent), status)


def test_too_many_pixels(server):
    header = b"IHDR" + struct.pack(">II", 40_000, 40_000) + DOG[24:29]
    huge = DOG[:12] + header + struct.pack(">I", zlib.crc32(header)) + DOG[33:]
    assert "pixels" in problem(server.http.post("/classify", content=huge), 413)


def test_too_many_bytes_are_refused_before_they_are_sent(server):
    with socket.create_connection(server.address, 10) as link:
        link.sendall(b"POST /classify HTTP/1.1\r\nhost: x\r\ncontent-length: 70000000\r\n\r\n")
        assert link.recv(100).startswith(b"HTTP/1.1 413")


def test_too_many_bytes_in_chunks(server):
    response = server.http.post("/classify", content=(bytes(2**20) for _ in range(65)))
    assert "64 MiB" in problem(response, 413)
    assert server.metric("hpnet_upload_bytes") == 0


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.sampled_from([b"", b"{", b"--b\r\n", b"--b\r\nContent-Disposition: ", DOG[:40]]),
    st.binary(max_size=60),
    st.sampled_from([b"", b"\r\n\r\nabc\r\n--b--"]),
    st.sampled_from(["/classify", "/admin/threshold", "/v2/models/hpnet/infer"]),
)
def test_noise_is_the_clients_error(server, start, noise, end, path):
    method = "PUT" if "admin" in path else "POST"
    headers = {"content-type": "multipart/form-data; boundary=b"}
    response = server.admin.request(method, path, content=start + noise + end, headers=headers)
    assert 400 <= response.status_code < 500


def test_one_bad_image_in_a_batch_has_its_own_error(server):
    images = [DOG, b"nonsense", toy.image(0.9)]
    form = {"files": [("f", ("f", data)) for data in images], "data": {"reference": list("abc")}}
    items = [{"image": b64(data), "reference": r} for data, r in zip(images, "abc", strict=True)]
    for sent in (form, {"json": {"images": items}}):
        results = server.http.post("/classify/batch", **sent).json()["results"]
        assert [each["status"] for each in results] == ["accepted", "error", "rejected"]
        assert [each["reference"] for each in results] == list("abc")
        assert results[1]["error"]["status"] == 415


def test_a_client_that_waits_for_100_continue_as_curl_does(server):
    head = b"POST /classify HTTP/1.1\r\nexpect: 100-continue\r\ncontent-length: %d\r\n\r\n"
    with socket.create_connection(server.address, 10) as link:
        link.sendall(head % len(DOG))
        assert link.recv(1000).startswith(b"HTTP/1.1 100")
        link.sendall(DOG)
        assert b'"label":"dog"' in response_on(link).read()


def test_a_batch_has_limits(server):
    assert "multipart" in problem(server.http.post("/classify/batch"), 422)
    response = server.http.post("/classify/batch", files=[("f", ("f", DOG))] * 257)
    assert "256" in problem(response, 422)


def test_alone_among_others_and_in_process_the_decision_is_the_same(server, bundle):
    images = [toy.image(i / 60, i % 3, (i * 7 % 10) / 10) for i in range(60)]
    fields = ("status", "label", "hardness", "reason", "route")
    local = [a.model_dump() for a in Predictor.load(bundle, device="cpu").predict_many(images)]
    with ThreadPoolExecutor(12) as pool:
        together = list(pool.map(server.classify, images))
    batch = server.http.post("/classify/batch", json={"images": list(map(b64, images))}).json()
    for answers in (together, batch["results"]):
        assert [[a[f] for f in fields] for a in answers] == [[a[f] for f in fields] for a in local]


def test_application_keys(tmp_path, bundle):
    with serve(tmp_path, bundle=bundle, api_keys="one, two") as server:
        key = {"authorization": "Bearer two"}
        for path in ("/classify", "/classify/batch", "/v2/models/hpnet/infer"):
            assert server.http.post(path, content=DOG).status_code == 401
        assert server.http.get("/model").status_code == 401
        assert server.http.post("/classify", content=DOG, headers=key).status_code == 200
        assert server.admin.post("/classify", content=DOG).status_code == 200
        assert server.http.get("/admin/threshold", headers=key).status_code == 403
        assert server.http.get("/readyz").status_code == 200


def test_metrics_count_outcomes_routes_and_stages(fresh):
    for data in (DOG, DOG, toy.image(0.9), toy.image(0.1, 0, 0.9), b"nonsense"):
        fresh.http.post("/classify", content=data)
    assert fresh.metric("hpnet_images_total", status="accepted") == 2
    assert fresh.metric("hpnet_images_total", reason="hard") == 1
    assert fresh.metric("hpnet_images_total", reason="uncertain") == 1
    assert fresh.metric("hpnet_images_total", status="error") == 1
    assert fresh.metric("hpnet_requests_total", handler="/classify", code="200") == 4
    assert fresh.metric("hpnet_route_cost_total") == fresh.metric(
        "hpnet_route_images_total", route="costly"
    )
    assert fresh.metric("hpnet_route_images_total") == 3
    assert fresh.metric("hpnet_stage_images_total", stage="hpnet") == 4
    assert fresh.metric("hpnet_hardness_count") == 4


def test_metrics_show_the_policy(fresh):
    assert fresh.metric("hpnet_threshold") == 0.5
    assert fresh.metric("hpnet_expected_reject_rate") == pytest.approx(0.5, abs=0.05)


def test_metrics_name_the_handler_of_an_admins_request(fresh):
    fresh.admin.get("/admin/threshold")
    assert fresh.metric("hpnet_requests_total", handler="/admin/threshold") == 1


def test_the_schema_is_whole_and_the_docs_are_local(server):
    schema = server.http.get("/openapi.json")
    assert {"/classify", "/classify/batch", "/admin/model"} <= schema.json()["paths"].keys()
    named = {part.split('"')[0] for part in schema.text.split("#/components/schemas/")[1:]}
    assert named <= schema.json()["components"]["schemas"].keys()
    assert "://" not in server.http.get("/docs").text


def test_middleware_added_to_the_app_sees_every_route_that_classifies(tmp_path, bundle):
    paths, seen = ["/classify", "/classify/batch", "/v2/models/hpnet/infer"], []
    active = restart(tmp_path, bundle=bundle)
    app = create_app(Instance(Settings(data_dir=tmp_path / "data"), active, Workers()))

    @app.middleware("http")
    async def note(request, call_next):
        seen.append(request.url.path)
        return await call_next(request)

    with TestClient(app) as client:
        single, *_ = [client.post(path, content=DOG) for path in paths]
    assert seen == paths
    assert single.json()["label"] == "dog"


def test_a_form_cut_short_is_refused(server):
    body = b'--b\r\nContent-Disposition: form-data; name="a"; filename="a"\r\n\r\n' + DOG
    headers = {"content-type": "multipart/form-data; boundary=b"}
    assert "ends before" in problem(
        server.http.post("/classify", content=body, headers=headers), 422
    )


def test_an_unknown_route_is_a_problem(server):
    problem(server.http.get("/nowhere"), 404)


def test_a_wrong_method_is_told_the_right_ones(server):
    problem(response := server.http.get("/classify"), 405)
    assert response.headers["allow"] == "POST"
    assert server.http.post("/admin/threshold").headers["allow"] == "GET, PUT"


def test_real_files_of_every_format_fare_as_in_process(server, bundle):
    paths = sorted(path for path in shared("formats").rglob("*") if path.is_file())
    expected = Predictor.load(bundle, device="cpu").predict_many(paths)
    for path, local in zip(paths, expected, strict=True):
        found = server.http.post("/classify", content=path.read_bytes()).json()
        if isinstance(local, ImageError):
            assert (found["status"], found["detail"]) == (local.status, str(local)), path
        else:
            assert (found["hardness"], found["label"]) == (local.hardness, local.label), path


@pytest.mark.parametrize("chunked", [False, True])
def test_an_offer_of_http_2_as_java_makes_by_default_is_passed_over(server, chunked):
    offer = {"connection": "Upgrade, HTTP2-Settings", "upgrade": "h2c", "http2-settings": "AAMA"}
    for data in (toy.image(), toy.image() + bytes(300_000)):
        head = "".join(f"{name}: {value}\r\n" for name, value in offer.items())
        framing = "transfer-encoding: chunked" if chunked else f"content-length: {len(data)}"
        body = b"%x\r\n%b\r\n0\r\n\r\n" % (len(data), data) if chunked else data
        request = f"POST /classify?reference=7 HTTP/1.1\r\n{head}{framing}\r\n\r\n".encode() + body
        with socket.create_connection(server.address, 20) as link:
            for _ in range(2):
                link.sendall(request)
                reply = response_on(link).read()
                assert b'"label":"cat"' in reply and b'"reference":"7"' in reply
    assert server.http.get("/healthz", headers=offer).status_code == 200
