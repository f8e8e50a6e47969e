import re

import pytest

import toy
from hpnet import Client
from hpnet_service.errors import StartError
from serving import TOKEN, serve

PREFIX = "/ml/hpnet"
either = pytest.mark.parametrize("kept", [PREFIX, ""], ids=["kept", "stripped"])


@pytest.fixture(scope="module")
def server(tmp_path_factory, bundle):
    with serve(tmp_path_factory.mktemp("server"), bundle=bundle, root_path="ml/hpnet/") as running:
        yield running


@either
def test_the_client_classifies_and_administers(server, kept):
    with Client(server.url + kept, TOKEN) as client:
        assert client.predict(toy.image()).label == "cat"
        assert client.set_policy(threshold=0.25, dry_run=True).threshold == 0.25


@either
def test_the_page_and_its_files_are_served(server, kept):
    assert 'src="page/main.js"' in server.http.get(f"{kept}/").text
    assert server.http.get(f"{kept}/page/main.js").status_code == 200


@either
def test_the_docs_load_everything_from_under_the_prefix(server, kept):
    linked = re.findall(
        r"""(?:href=|src=|url: )["'](/.*?)["']""", server.http.get(f"{kept}/docs").text
    )
    assert len(linked) >= 3
    for address in linked:
        assert address.startswith(PREFIX)
        assert server.http.get(kept + address.removeprefix(PREFIX)).status_code == 200
    assert server.http.get(f"{kept}/openapi.json").json()["servers"] == [{"url": PREFIX}]


@either
def test_v2_keeps_its_form_of_errors(server, kept):
    assert server.http.post(f"{kept}/v2/models/hpnet/infer").json().keys() == {"error"}


def test_the_bare_prefix_leads_to_the_page(server):
    assert server.http.get(PREFIX).headers["location"] == f"{PREFIX}/"


def test_a_prefix_that_is_also_a_route_stops_the_start(tmp_path, bundle):
    with (
        pytest.raises(StartError, match="HPNET_ROOT_PATH"),
        serve(tmp_path, bundle=bundle, root_path="/classify"),
    ):
        pass
