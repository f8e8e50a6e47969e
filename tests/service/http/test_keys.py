"""Named keys: each application reads its own results, and no other's."""

import base64
from contextlib import ExitStack
from urllib.parse import urlencode

import pytest

import toy
from hpnet import Client
from hpnet.client import ServerError
from hpnet_service import keys
from hpnet_service.errors import StartError
from hpnet_service.settings import Settings
from reviewing import Reviewer, hire
from serving import TOKEN, eventually

NAMED = "shop=old-shop, shop=new-shop==,lab=lab-key"
UNNAMED = "plain,shop=looks-named,lab:too"
HARD = toy.image(0.9)


@pytest.fixture
def server(start):
    return start(named_keys=NAMED, api_keys=UNNAMED)


@pytest.fixture
def holder(server):
    with ExitStack() as stack:
        yield lambda key: stack.enter_context(Client(server.url, key))


def test_each_name_reads_only_its_own_results_of_a_shared_image(server, holder, tmp_path, database):
    senders = {"shop": "old-shop", "lab": "lab-key", None: "plain"}
    ids = {name: holder(key).predict(HARD, f"order/{name}").id for name, key in senders.items()}
    assert len(Reviewer(server).label_all("cat")) == 1

    readers = {"new-shop==": "shop", "lab-key": "lab", "shop=looks-named": None, "lab:too": None}
    for key, name in readers.items():
        client = holder(key)
        own = client.result(ids[name])
        assert (own.application, own.reference, own.label) == (name, f"order/{name}", "cat")
        assert client.results().results == client.find(prefix="order/") == [own]
        foreign = next(each for each in ids.values() if each != own.id)
        query = {"prefix": "order/", "after": foreign}
        assert Reviewer(server, key).get(f"/results?{urlencode(query)}").status_code == 422
        refusals = set()
        for foreign in {*ids.values(), "0" * 32} - {own.id}:
            with pytest.raises(ServerError) as refusal:
                client.result(foreign)
            refusals.add((refusal.value.status, str(refusal.value)))
        assert [status for status, _ in refusals] == [404]

    admin = holder(TOKEN)
    assert {each.application: each.id for each in admin.results().results} == ids
    assert [admin.result(each).application for each in ids.values()] == list(ids)
    assert [each.id for each in admin.find(prefix="order", application="unnamed")] == [ids[None]]
    reviewer = Reviewer(server, *hire(tmp_path, database, "shop"))
    assert reviewer.get(f"/results/{ids['shop']}").status_code == 404


@pytest.mark.parametrize("database", [None])
def test_a_key_reaches_no_image_and_erases_nothing(server, holder):
    item = holder("lab-key").result(holder("lab-key").predict(HARD, "a").id).item
    shop = Reviewer(server, "old-shop")
    paths = [f"/review/{item}/image", f"/review/{item}/preview", "/results?application=lab"]
    assert [shop.get(path).status_code for path in paths] == [403, 403, 403]
    for path, body in (("/review/claims", None), ("/review/reports", {"reports": []})):
        assert shop.http.post(path, json=body, headers=shop.headers).status_code == 403
    assert shop.get("/whoami").json() == {"name": "shop", "role": "application"}
    with pytest.raises(ServerError, match="admin role"):
        holder("old-shop").erase("a")


@pytest.mark.parametrize("database", [None])
def test_the_feed_pages_past_other_applications(server, holder):
    shop, lab = holder("old-shop"), holder("lab-key")
    for number, client in enumerate([shop, lab, lab, shop, lab]):
        client.predict(toy.image(0.9, unique=number), str(number))
    Reviewer(server).label_all("cat")
    first = shop.results(limit=1)
    second = shop.results(first.cursor, limit=1)
    pages = [([each.reference for each in page.results], page.more) for page in (first, second)]
    assert pages == [(["0"], True), (["3"], False)]
    assert second.cursor == holder(TOKEN).results().cursor


@pytest.mark.parametrize("database", [None])
def test_batches_audits_and_the_inference_protocol_keep_the_name(start):
    server = start(named_keys=NAMED, audit_rate=1, audit_daily_limit=10**7)
    tensor = {"name": "image", "datatype": "BYTES", "shape": [1]}
    body = {
        "inputs": [tensor | {"data": [base64.b64encode(HARD).decode()]}],
        "parameters": {"reference": "r0"},
    }
    assert server.http.post("/v2/models/hpnet/infer", json=body).status_code == 401
    server.http.post(
        "/v2/models/hpnet/infer", json=body, headers={"authorization": "Bearer lab-key"}
    )
    with Client(server.url, "lab-key") as lab:
        list(lab.predict_many([toy.image(0.1), toy.image(0.2)], references=["r1", "r2"]))
        eventually(lambda: len(lab.find(prefix="r")) == 3)


@pytest.mark.parametrize("database", [None])
def test_named_results_stay_hidden_once_the_server_is_open(holder, start):
    path = f"/results/{holder('lab-key').predict(HARD).id}"
    opened = start()
    assert (opened.http.get(path).status_code, opened.admin.get(path).status_code) == (404, 200)


@pytest.mark.parametrize("text", ["a=k1,b=k2=", " a = k1 , b=k2= ,", "a=k1\r\nb=k2=\n"])
def test_the_list_may_be_typed_loosely(text):
    assert keys.named(text) == {"k1": "a", "k2=": "b"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        *((text, "not NAME=KEY") for text in ("SECRET", "SECRET==", "a:SECRET", "a=", "=SECRET")),
        *((f"a=k{mark}b=SECRET", "not NAME=KEY") for mark in " ;"),
        ("a=SECRET,b=SECRET", "Give each key once"),
        ("a=SECRET-1", "Give each key once"),
        ("a=SECRET-2", "Give each key once"),
        ("Admin=SECRET", "No key can be named"),
        (" , ", "at least one"),
    ],
)
def test_a_faulty_list_stops_the_start_and_no_key_is_quoted(text, cause):
    with pytest.raises(StartError, match=f"HPNET_NAMED_KEYS.*{cause}") as refusal:
        Settings.load(named_keys=text, api_keys="x, SECRET-1", admin_token="SECRET-2")
    assert "SECRET" not in str(refusal.value)
