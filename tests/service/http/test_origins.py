import pytest

import toy
from hpnet_service.errors import StartError
from hpnet_service.settings import Settings
from serving import serve

OTHER, PUBLIC = "http://other.example", "http://hpnet.example:8080"
FOREIGN = [
    {"sec-fetch-site": "cross-site", "origin": OTHER},
    {"sec-fetch-site": "same-site", "origin": PUBLIC, "host": "hpnet.example"},
    {"origin": OTHER},
    {"origin": "null"},
    {"origin": PUBLIC, "host": "hpnet.example:8000"},
]
OWN = [
    {},
    {"sec-fetch-site": "same-origin", "origin": PUBLIC},
    {"origin": PUBLIC, "host": "hpnet.example:8080"},
    {"origin": PUBLIC, "host": "hpnet.example"},
    {"origin": PUBLIC, "x-forwarded-host": "hpnet.example:8080, inner"},
    {"origin": PUBLIC, "forwarded": 'proto=http;host="hpnet.example:8080"'},
    {"origin": PUBLIC, "x-requested-with": "hpnet"},
]


@pytest.mark.parametrize("path", ["/classify", "/v2/models/hpnet/infer"])
@pytest.mark.parametrize("headers", FOREIGN, ids=str)
def test_a_page_on_another_origin_cannot_write(server, path, headers):
    waiting = server.admin.get("/admin/review/status").json()["backlog"]["items"]
    response = server.http.post(path, content=toy.image(0.9), headers=headers)
    assert response.status_code == 403
    assert server.admin.get("/admin/review/status").json()["backlog"]["items"] == waiting


@pytest.mark.parametrize("headers", OWN, ids=str)
def test_programs_and_the_own_page_write_through_any_proxy(server, headers):
    assert server.http.post("/classify", content=toy.image(), headers=headers).status_code == 200


def test_a_link_from_another_site_opens_the_page(server):
    assert server.http.get("/", headers={"sec-fetch-site": "cross-site"}).status_code == 200


def test_no_origin_is_allowed_by_default(server):
    asked = {"origin": OTHER, "access-control-request-method": "POST"}
    assert (
        "access-control-allow-origin" not in server.http.options("/classify", headers=asked).headers
    )


def test_a_named_origin_writes_and_reads_its_errors(tmp_path, bundle):
    named = {"sec-fetch-site": "cross-site", "origin": OTHER}
    asked = {"access-control-request-method": "PUT", "access-control-request-headers": "if-match"}
    with serve(tmp_path, bundle=bundle, cors_origins=OTHER) as server:
        responses = [
            server.http.options("/admin/threshold", headers=named | asked),
            server.http.post("/classify", content=toy.image(), headers=named),
            server.http.put("/admin/threshold", json={}, headers=named),
        ]
        unnamed = server.http.post("/classify", headers=named | {"origin": PUBLIC})
    assert [each.status_code for each in [*responses, unnamed]] == [200, 200, 401, 403]
    assert {each.headers["access-control-allow-origin"] for each in responses} == {OTHER}


def test_origins_are_read_as_people_type_them(monkeypatch):
    monkeypatch.setenv("HPNET_CORS_ORIGINS", " https://App.example:443/, http://localhost:3000,")
    assert Settings.load().cors_origins == ("https://app.example", "http://localhost:3000")


@pytest.mark.parametrize("text", ["app.example", "https://app.example/a", "https://*.example"])
def test_what_is_no_origin_stops_the_start(text):
    with pytest.raises(StartError, match="HPNET_CORS_ORIGINS"):
        Settings.load(cors_origins=text)
