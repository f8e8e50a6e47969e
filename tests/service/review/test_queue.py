import base64
import io
import random
import re
import time
from datetime import UTC, datetime
from pathlib import Path

import pytest
from PIL import Image

import hpnet
import toy
from hpnet.client import ServerError
from hpnet_service.review import reviewers
from reviewing import Reviewer, classify_all, feed, hire, result, status, stored
from serving import TOKEN, eventually, serve


def hard(unique=None, **more):
    return toy.image(0.9, unique=unique, **more)


def test_a_rejected_image_gets_a_label_that_reaches_the_application(start, tmp_path, database):
    server, data = start(), hard(label=1)
    ana = Reviewer(server, *hire(tmp_path, database, "Ana María"))
    assert ana.get("/whoami").json() == {"name": "Ana María", "role": "reviewer"}
    with hpnet.Client(server.url, TOKEN) as client:
        answer = client.predict(data, reference="order/17 ü")
        assert (answer.review, client.result(answer.id).state) == ("queued", "queued")

        claim = ana.claim()
        assert (claim["reference"], claim["reason"], claim["backlog"]) == ("order/17 ü", "hard", 1)
        assert claim["suggestions"][0]["label"] == "dog"
        classes = ana.get(f"/review/classes/{claim['class_list']}").json()["classes"]
        assert classes == list(toy.CLASSES)
        assert ana.get(f"/review/{claim['id']}/image").content == data
        assert ana.claim() is None
        ana.label(claim, "bird")

        got, page = client.result(answer.id), client.results()
        assert (got.state, got.label, got.by) == ("labelled", "bird", "Ana María")
        assert got.reference == "order/17 ü"
        assert got.received_at <= got.at <= datetime.now(UTC)
        assert (page.results, page.more) == ([got], False)
        later = client.results(page.cursor)
        assert (later.results, later.cursor) == ([], page.cursor)


def test_an_accepted_image_has_no_result(start):
    with hpnet.Client(start().url) as client, pytest.raises(ServerError, match="No result has"):
        client.result(client.predict(toy.image()).id)


def test_a_label_is_one_of_the_classes_and_uses_up_its_lease(start):
    reviewer = Reviewer(server := start())
    server.classify(hard())
    claim = reviewer.claim()
    assert "classes that this image" in reviewer.label(claim, "fish", expect=422)["detail"]
    reviewer.label(claim, "bird")
    reviewer.label(claim, "cat", expect=409)


def test_the_status_and_metrics_count_labels_and_traffic(start):
    server = start()
    classify_all(server, [hard(), toy.image()])
    Reviewer(server).label_all("cat")
    assert server.metric("hpnet_review_queued_total") == 1
    assert server.metric("hpnet_review_labels_total") == 1
    seen = status(server)
    assert seen["labelled"] == 1
    assert seen["backlog"]["items"] == seen["backlog"]["bytes"] == 0
    assert seen["traffic"].items() >= {"images": 2, "reject_rate": 0.5}.items()
    assert seen["traffic"]["rejected_per_day"] == seen["traffic"]["images_per_day"] / 2 > 0


def test_the_same_image_is_one_item_by_any_route_and_every_id_resolves(start):
    server = start()
    tensor = {"name": "image", "datatype": "BYTES", "shape": [1]}
    inputs = [tensor | {"data": [base64.b64encode(hard()).decode()]}]
    outputs = server.http.post("/v2/models/hpnet/infer", json={"inputs": inputs}).json()["outputs"]
    answers = [{output["name"]: output["data"][0] for output in outputs}]
    answers += [*classify_all(server, [hard(), hard()]), server.classify(hard(), reference="x")]
    assert len(Reviewer(server).label_all("dog")) == 1
    answers.append(server.classify(hard(), reference="late"))

    assert {answer["review"] for answer in answers} == {"queued"}
    assert {result(server, answer)["label"] for answer in answers} == {"dog"}
    assert Reviewer(server).claim() is None
    references = {entry["id"]: entry["reference"] for entry in feed(server)["results"]}
    assert [references[answer["id"]] for answer in answers] == [None, "0", "1", "x", "late"]
    first = server.admin.get("/results", params={"limit": 4}).json()
    assert first["more"]
    assert [entry["reference"] for entry in feed(server, first["cursor"])["results"]] == ["late"]


def test_an_expired_lease_is_refused_once_the_image_is_claimed_again(start):
    hasty, patient = start(review_lease_seconds=0.05), Reviewer(start())
    answer = hasty.classify(hard())
    old = Reviewer(hasty).claim()
    time.sleep(0.06)
    new = patient.claim()
    patient.label(old, "cat", 409)
    assert new["id"] == old["id"]
    for action in ("skip", "release", "undo", "renew"):
        patient.act(action, old, 409)
    patient.label(new, "dog")
    assert result(hasty, answer)["label"] == "dog"


def test_a_skipped_image_goes_to_others_and_a_released_one_returns(start, tmp_path, database):
    server = start()
    ana, bo = (Reviewer(server, token) for token in hire(tmp_path, database, "ana", "bo"))
    classify_all(server, [hard(0), hard(1)])
    first, second = ana.claim(), ana.claim()
    bo.label(first, "cat", 409)
    ana.act("release", second)
    ana.act("skip", first)
    second = ana.claim()
    assert (second["reference"], ana.claim()) == ("1", None)
    ana.act("skip", ana.act("undo", first))
    assert bo.claim()["reference"] == "0"


def test_every_undo_and_correction_is_in_the_history_and_the_feed(start, tmp_path, database):
    server = start()
    ana, bo = (Reviewer(server, token) for token in hire(tmp_path, database, "ana", "bo"))
    answers = classify_all(server, [hard(0), hard(1)])
    first, second = bo.claim(), ana.claim()
    bo.label(first, "cat")
    again = bo.act("undo", first)
    assert (result(server, answers[0])["state"], ana.claim()) == ("queued", None)
    bo.act("label", again, 422)
    bo.act("label", again, 422, label="cat", none_of_these=True)
    bo.act("label", again, none_of_these=True, proposed=" <b>fox</b> ")
    assert result(server, answers[0])["proposed"] == "<b>fox</b>"
    for claim in (first, second):
        path = f"/admin/review/{claim['id']}/label"
        assert server.admin.put(path, json={"label": "bird"}).status_code == 200
    bo.act("undo", again, 409)
    ana.label(second, "cat", 409)

    story = [("labelled", "cat"), ("queued", None), ("labelled", None), ("labelled", "bird")]
    history = server.admin.get(f"/admin/review/{first['id']}/labels").json()
    assert [(each["state"], each["label"]) for each in history] == story
    assert [each["by"] for each in history] == ["bo", "bo", "bo", "admin@127.0.0.1"]
    assert [(each["state"], each["label"]) for each in feed(server)["results"][:4]] == story
    assert (status(server)["labelled"], status(server)["backlog"]["items"]) == (2, 0)


def test_items_keep_their_classes_across_a_swap(start, tmp_path):
    names = tuple(f"class {n}" for n in range(1000))
    toy.write_bundle(tmp_path / "models/new", classes=names, size=100)
    server = start()
    reviewer, before = Reviewer(server), server.classify(hard())
    assert server.admin.put("/admin/model", json={"bundle": "new"}).status_code == 200
    after = server.classify(hard())
    old, new = reviewer.claim(), reviewer.claim()
    assert reviewer.get(f"/review/classes/{new['class_list']}").json()["classes"] == list(names)
    assert len(str(new)) < 1000
    reviewer.label(old, "class 999", 422)
    reviewer.label(old, "dog")
    reviewer.label(new, "class 999")
    assert [result(server, each)["label"] for each in (before, after)] == ["dog", "class 999"]


@pytest.mark.parametrize("cap", ["items", "bytes"])
def test_a_full_queue_says_so_and_drops_nothing(start, cap):
    room = {
        "items": {"review_max_items": 2},
        "bytes": {"review_max_mib": 2.5 * len(hard(0)) / 2**20},
    }
    server = start(**room[cap])
    answers = classify_all(server, [hard(0), hard(1), hard(2), hard(0), toy.image()])
    assert [a["review"] for a in answers] == ["queued", "queued", "not_queued", "queued", None]
    assert server.metric("hpnet_review_not_queued_total", cause="full") == 1
    assert status(server)["backlog"]["bytes"] == 2 * len(hard(0))
    assert server.metric("hpnet_review_backlog") == 2
    assert server.metric("hpnet_review_oldest_age_seconds") > 0
    assert len(Reviewer(server).label_all("cat")) == 2
    assert server.classify(hard(2))["review"] == "queued"


def test_rejections_that_sampling_leaves_out_are_counted_as_such(tmp_path, bundle):
    with serve(tmp_path, bundle=bundle, review_sample_rate="50%", audit_rate=0) as server:
        answers = classify_all(server, [hard(n) for n in range(200)])
        queued = sum(answer["review"] == "queued" for answer in answers)
        assert 50 < queued == status(server)["backlog"]["items"] < 150
        assert server.metric("hpnet_review_not_queued_total", cause="sampled") == 200 - queued


def test_with_review_off_nothing_is_queued_and_what_waits_can_be_labelled(tmp_path, bundle):
    with serve(tmp_path, bundle=bundle) as server:
        server.classify(hard())
    with serve(tmp_path, bundle=bundle, review="off", audit_rate=1) as server:
        assert server.classify(hard("new"))["review"] == "not_queued"
        assert server.metric("hpnet_review_not_queued_total", cause="off") == 1
        assert Reviewer(server).claim()["backlog"] == 1


def test_expiry_and_deletion_are_reported_and_the_image_may_come_again(start):
    server = start()
    reviewer, images = Reviewer(server), [hard(0), hard(1), hard(2)]
    answers = classify_all(server, images)
    held, unwanted = reviewer.claim(), reviewer.claim()
    assert server.admin.delete(f"/admin/review/{unwanted['id']}/image").status_code == 204
    reviewer.label(unwanted, "cat", 409)
    strict = start(review_max_age_hours=1e-9)
    eventually(lambda: strict.metric("hpnet_review_expired_total") == 1)

    results = [result(server, answer) for answer in answers]
    assert [each["state"] for each in results] == ["queued", "deleted", "expired"]
    assert feed(server)["results"] == results[1:]
    codes = {r["state"]: reviewer.get(f"/review/{r['item']}/image").status_code for r in results}
    assert codes == {"queued": 200, "deleted": 404, "expired": 404}
    assert status(server)["expired"] == 1
    reviewer.label(held, "cat")
    server.admin.delete(f"/admin/review/{held['id']}/image")
    assert result(server, answers[0])["label"] == "cat"
    reviewer.act("undo", held, 409)

    assert server.classify(images[1])["review"] == "queued"
    states = [each["state"] for each in feed(server)["results"] if each["id"] == answers[1]["id"]]
    assert states[:2] == ["deleted", "queued"]


@pytest.mark.parametrize("format", ["TIFF", "HEIC"])
def test_any_format_has_a_preview_and_no_original_can_run_in_a_browser(tmp_path, bundle, format):
    heic = Path(__file__).parents[2] / "core/images/heic/6.heic"
    data = heic.read_bytes() if format == "HEIC" else hard("<script>", format=format)
    with serve(tmp_path, bundle=bundle, threshold=0) as server:
        server.classify(data)
        reviewer = Reviewer(server)
        path = f"/review/{reviewer.claim()['id']}"
        preview, original = reviewer.get(f"{path}/preview?size=16"), reviewer.get(f"{path}/image")
    with Image.open(io.BytesIO(preview.content)) as shown:
        assert shown.format == "JPEG"
        assert max(shown.size) <= 16
    assert original.content == data
    assert original.headers["content-type"] == f"image/{format.lower()}"
    assert original.headers["content-disposition"].startswith("attachment")
    assert original.headers["x-content-type-options"] == "nosniff"
    assert "sandbox" in original.headers["content-security-policy"]


def test_nothing_stored_and_no_admin_action_is_reachable_without_its_token(tmp_path, bundle):
    with serve(tmp_path, bundle=bundle, api_keys="key") as server:
        ana, gone = hire(tmp_path, None, "ana", "gone")
        assert Reviewer(server, gone).get("/whoami").status_code == 200
        with stored(tmp_path) as queue:
            reviewers.revoke(queue.database, "gone")
        sent = server.http.post("/classify", content=hard(), headers=Reviewer(server, ana).headers)
        item = server.admin.get(f"/results/{sent.json()['id']}").json()["item"]
        paths = server.http.get("/openapi.json").json()["paths"]
        guarded = [path for path in paths if re.match("/(admin|review|results|whoami)", path)]
        assert len(guarded) >= 20
        for path in guarded:
            refused = dict.fromkeys(["", "wrong", "hpr_wrong", gone], 401)
            if path.startswith(("/admin", "/review")):
                refused["key"] = 403
            if path.startswith("/admin") or path == "/results":
                refused[ana] = 403
            for method in paths[path]:
                for token, code in refused.items():
                    headers = {"authorization": f"Bearer {token}"} if token else {}
                    url = path.replace("{id}", item)
                    response = server.http.request(method, url, headers=headers, json={})
                    assert response.status_code == code, (method, path, token)
        assert Reviewer(server, "key").get("/results").status_code == 200
        assert status(server)["backlog"]["items"] == 1


def test_the_feed_needs_a_token_even_where_classifying_needs_none(server):
    assert server.http.get("/results").status_code == 401
    assert server.http.get("/results/%00").status_code == 404
    assert server.admin.get("/results?after=yesterday").status_code == 422


def test_any_run_of_actions_leaves_totals_results_and_feed_in_agreement(start):
    servers = start(), start(audit_rate=1)
    server, chance = servers[0], random.Random(0)
    reviewer, answers, claims = Reviewer(server), [], []
    for _ in range(250):
        action = chance.choice(
            ["send", "claim", "label"] * 2 + ["skip", "undo", "release", "admin"]
        )
        if action == "send":
            answers.append(chance.choice(servers).classify(hard(10 ** chance.randrange(20))))
        elif action == "claim" or not claims:
            claims += filter(None, [reviewer.claim()])
        elif action == "admin":
            path = f"/admin/review/{chance.choice(claims)['id']}"
            method, part = chance.choice([("PUT", "label"), ("DELETE", "image")])
            body = {"label": "dog"} if method == "PUT" else None
            assert server.admin.request(method, f"{path}/{part}", json=body).is_success
        else:
            claim = chance.choice(claims[-3:])
            body = {"lease": claim["lease"]} | ({"label": "cat"} if action == "label" else {})
            response = server.admin.post(f"/review/{claim['id']}/{action}", json=body)
            assert response.status_code in (200, 204, 409)
            if action == "undo" and response.is_success:
                claims.append(response.json())

    results = [result(server, answer) for answer in answers]
    latest = {entry["id"]: entry for entry in feed(server)["results"]}
    assert all(latest.get(r["id"]) == r for r in results if r["state"] != "queued")
    assert all(latest[r["id"]] == r for r in results if r["id"] in latest)
    states = {each["item"]: each["state"] for each in results}
    waiting = [
        reviewer.get(f"/review/{i}/image") for i, state in states.items() if state == "queued"
    ]
    assert waiting
    assert all(image.status_code == 200 for image in waiting)
    seen = status(server)
    assert seen["backlog"]["items"] == len(waiting)
    assert seen["backlog"]["bytes"] == sum(len(image.content) for image in waiting)
    assert seen["labelled"] == list(states.values()).count("labelled") > 0
