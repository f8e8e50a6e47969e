import pytest

import toy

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
