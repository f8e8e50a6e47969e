import base64
import json

import pytest

import toy
from hpnet import Client
from reviewing import Reviewer
from serving import serve

CAT, DOG = toy.image(), toy.image(label=1)
REFUSED = ["a\x85b", "a\u2028b", "a\u2029b", "a\u202egpj.exe", "a\u2067b", "a\x9bb"]
ORDINARY = ["طلب ١٧", "הזמנה\u200f 17", "می\u200cخواهم", "👩\u200d🔬 ❤️"]  # noqa: RUF001


def with_reference(server, text):
    document = {"image": base64.b64encode(CAT).decode(), "reference": text}
    return [
        server.http.post("/classify", content=CAT, params={"reference": text}),
        server.http.post("/classify", files={"image": CAT}, data={"reference": text}),
        server.http.post("/classify", json=document),
    ]


@pytest.mark.parametrize("text", REFUSED, ids=ascii)
def test_a_reference_with_a_control_is_refused(server, text):
    assert [each.status_code for each in with_reference(server, text)] == [422] * 3


@pytest.mark.parametrize("text", ORDINARY, ids=ascii)
def test_a_reference_in_any_script_is_kept(server, text):
    assert [each.json()["reference"] for each in with_reference(server, text)] == [text] * 3


def test_proposals_follow_the_rule_of_references(fresh):
    fresh.classify(toy.image(0.9))
    item = Reviewer(fresh).claim()["id"]

    def propose(text):
        choice = {"none_of_these": True, "proposed": text}
        return fresh.admin.put(f"/admin/review/{item}/label", json=choice).status_code

    assert {propose(text) for text in REFUSED} == {422}
    assert {propose(text) for text in ORDINARY} == {200}


@pytest.mark.parametrize(
    ("token", "encoding"), [("pässwort-voilà", "utf-8"), ("voilà", "latin-1"), ("пароль", "utf-8")]
)
def test_a_token_beyond_ascii_matches(tmp_path, bundle, token, encoding):
    headers = {b"authorization": f"Bearer {token}".encode(encoding)}
    with serve(tmp_path, bundle=bundle, admin_token=token) as server:
        assert server.http.get("/whoami", headers=headers).json()["role"] == "admin"
        with Client(server.url, token) as client:
            assert client.policy().version == 1


@pytest.mark.parametrize(
    "value", [DOG, base64.b64encode(DOG), b"data:image/png;base64," + base64.encodebytes(DOG)]
)
def test_an_image_in_a_field_is_found_beside_text(server, value):
    form = [("note", (None, b"from the loading dock")), ("photo", (None, value))]
    assert server.http.post("/classify", files=form).json()["label"] == "dog"


def test_a_damaged_field_keeps_its_place_in_a_batch(server):
    form = [("a", (None, b"?")), ("note", (None, b"hello")), ("a", (None, CAT)), ("b", DOG)]
    results = server.http.post("/classify/batch", files=form).json()["results"]
    assert [each.get("label") for each in results] == [None, "cat", "dog"]


def test_a_full_batch_whose_references_are_all_punctuation_is_taken(server):
    entry = {"image": base64.b64encode(CAT).decode(), "reference": '",[{' * 64}
    response = server.http.post("/classify/batch", json={"images": [entry] * 256})
    assert [each["label"] for each in response.json()["results"]] == ["cat"] * 256


def test_a_small_tensor_of_pixels_gets_advice(server):
    tensor = {"name": "image", "shape": [2, 2, 3], "datatype": "UINT8", "data": [0] * 12}
    response = server.http.post("/v2/models/hpnet/infer", json={"inputs": [tensor]})
    assert (response.status_code, "encoded files" in response.text) == (422, True)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (json.dumps(dict.fromkeys(range(50_000), 0)), "more values"),
        ("[" * 500_000, "more values"),
        ("[" * 2000 + "]" * 2000, "not valid JSON"),
    ],
    ids=["keys", "endless nesting", "deep nesting"],
)
def test_an_admin_route_refuses_json_of_many_values(server, body, cause):
    response = server.admin.put("/admin/threshold", content=body)
    assert (response.status_code, cause in response.text) == (422, True)
