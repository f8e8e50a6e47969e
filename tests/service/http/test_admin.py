import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import toy
from hpnet import Client
from hpnet.policy.intent import Intent
from reviewing import Reviewer, classify_all, status
from serving import TOKEN, eventually, serve

PATH = "/admin/threshold"


def admin_routes(server):
    paths = server.http.get("/openapi.json").json()["paths"]
    routes = [(method, path) for path in paths if "/admin" in path for method in paths[path]]
    assert len(routes) >= 12
    return [(method, path.format(id="0" * 32)) for method, path in routes]


def test_every_admin_route_needs_the_token(server):
    for method, path in admin_routes(server):
        for headers in ({}, {"authorization": "Bearer wrong"}, {"authorization": "Bearer"}):
            response = server.http.request(method, path, headers=headers, json={})
            assert response.status_code == 401, path
            assert response.headers["www-authenticate"] == "Bearer"


def test_a_change_takes_effect_at_once_and_is_recorded(fresh):
    assert fresh.classify(toy.image(0.4))["status"] == "accepted"
    form = {"content-type": "application/x-www-form-urlencoded"}  # as `curl -d` sends it
    state = fresh.admin.put(PATH, content='{"threshold": 0.3}', headers=form).json()
    assert (state["threshold"], state["version"], state["certified"]) == (0.3, 2, False)
    answer = fresh.classify(toy.image(0.4))
    assert (answer["status"], answer["policy_version"]) == ("rejected", 2)
    new, old = fresh.admin.get(f"{PATH}/history").json()
    assert (new["who"], new["action"], new["threshold"]) == ("admin@127.0.0.1", "policy", 0.3)
    assert new["at"] > old["at"] and new["at"].endswith("Z")
    assert fresh.admin.get(f"{PATH}/history?before=2").json() == [old]


def test_a_target_is_certified_and_a_budget_keeps_it(fresh):
    state = fresh.admin.put(PATH, json={"target_error": "2%"}).json()
    assert (state["certified"], state["error_bound"]) == (True, 0.02)
    state = fresh.admin.put(PATH, json={"budget": 0.3}).json()
    assert (state["certified"], state["intent"]["target_error"]) == (True, 0.02)
    assert state["expected_cost"] == pytest.approx(0.3, abs=0.02)
    assert fresh.classify(toy.image(0.1, 0))["route"] == "cheap"


def test_a_preview_changes_nothing_and_claims_no_bound(server):
    state = server.admin.put(f"{PATH}?dry_run=true", json={"reject_rate": 0.2}).json()
    assert state["expected_reject_rate"] == pytest.approx(0.2, abs=0.01)
    assert (state["dry_run"], state["error_bound"]) == (True, None)
    assert len(server.admin.get(f"{PATH}/history").json()) == 1


def test_the_curve(server):
    points = server.admin.get(f"{PATH}/curve?budget=0.5").json()
    assert points[0]["coverage"] < points[-1]["coverage"]
    assert points[0]["error"] < points[-1]["error"]
    assert server.admin.get(f"{PATH}/curve?budget=nan").status_code == 422


@pytest.mark.parametrize(
    "body",
    [
        b'{"threshold": NaN}',
        b'{"threshold": -0.1}',
        b'{"threshold": 1.5}',
        b'{"treshold": 0.3}',
        b'{"threshold": 0.3, "reject_rate": 0.1}',
        b'{"target_error": 0.0001}',
        b"{}",
        b"",
        b"\xff\xd8\xff\xe0SECRET",
        b"SECRET",
    ],
)
def test_a_bad_policy_is_refused_and_the_old_one_stays(server, body):
    response = server.admin.put(PATH, content=body, headers={"content-type": "application/json"})
    assert response.status_code == 422
    assert "SECRET" not in response.text
    assert server.admin.get(PATH).json()["version"] == 1


def test_json_routes_have_a_size_limit(server):
    assert server.http.put(PATH, content=bytes(2**21)).status_code == 413


def test_of_two_admins_with_one_etag_only_one_wins(fresh):
    headers = {"if-match": fresh.admin.get(PATH).headers["etag"]}
    with ThreadPoolExecutor() as pool:
        puts = [
            pool.submit(fresh.admin.put, PATH, json={"threshold": t}, headers=headers)
            for t in (0.2, 0.3)
        ]
    won, lost = sorted((put.result() for put in puts), key=lambda r: r.status_code)
    assert (won.status_code, lost.status_code, won.headers["etag"]) == (200, 412, '"2"')
    assert fresh.admin.get(PATH).json() == won.json()


def test_swaps_drop_nothing_and_each_model_keeps_its_policy(tmp_path):
    first = toy.write_bundle(tmp_path / "models/first")
    toy.write_bundle(tmp_path / "models/second", classes=("x", "y", "z"))
    stop = threading.Event()

    def load():
        seen = set()
        while not stop.is_set():
            batch = server.http.post("/classify/batch", files=[("f", ("f", toy.image()))] * 3)
            [one] = {(a["model"], a["label"], a["threshold"]) for a in batch.json()["results"]}
            seen.add(one)
        return seen

    with serve(tmp_path, bundle=first, threshold=0.3) as server, ThreadPoolExecutor() as pool:
        assert server.admin.get("/admin/models").json() == ["first", "second"]
        clients = [pool.submit(load) for _ in range(2)]
        try:
            new = server.admin.put("/admin/model", json={"bundle": "second"}).json()
            assert server.classify(toy.image())["label"] == "x"
            old = server.admin.put("/admin/model", json={"bundle": "first"}).json()
        finally:
            stop.set()
        assert (new["policy"]["threshold"], old["policy"]["threshold"]) == (0.5, 0.3)
        for client in clients:
            assert client.result() <= {(old["id"], "cat", 0.3), (new["id"], "x", 0.5)}
        assert server.metric("hpnet_model_info") == 1


def test_a_bad_swap_leaves_the_old_model_serving(fresh, tmp_path, bundle):
    damaged = toy.write_bundle(tmp_path / "models/damaged", seed=1)
    (damaged / "costly.onnx").write_bytes(b"half")
    toy.write_bundle(tmp_path / "outside", seed=2)
    for name in ("damaged", "missing", "../outside", str(bundle), "", "\0"):
        assert fresh.admin.put("/admin/model", json={"bundle": name}).status_code == 422
    assert fresh.classify(toy.image())["policy_version"] == 1


def test_every_admin_route_refuses_what_it_would_pass_over(server):
    for method, path in admin_routes(server):
        response = server.admin.request(method, f"{path}?colour=red", json={})
        assert response.status_code == 422, path
        assert "no query parameter `colour`" in response.json()["detail"]
        assert server.admin.request(method, path, json={"dry_run": True}).status_code == 422, path


@pytest.mark.parametrize(
    ("request_line", "body", "advice"),
    [
        (f"PUT {PATH}?dry-run=true", {"threshold": 0.1}, "Did you mean `dry_run`?"),
        (f"PUT {PATH}?DRYRUN=1", {"threshold": 0.1}, "Did you mean `dry_run`?"),
        (f"PUT {PATH}?preview=1", {"threshold": 0.1}, "It takes `dry_run`."),
        (f"PUT {PATH}?dry_run=true&dry_run=false", {"threshold": 0.1}, "`dry_run` once"),
        (f"PUT {PATH}?dry_run", {"threshold": 0.1}, "valid boolean"),
        (f"PUT {PATH}?dry_run=", {"threshold": 0.1}, "valid boolean"),
        (f"PUT {PATH}", {"threshold": 0.1, "dry_run": True}, "?dry_run=true"),
        ("PUT /admin/model?dryRun=true", {"bundle": "new"}, "Did you mean `dry_run`?"),
        ("PUT /admin/model", {"bundle": "new", "policy": {"dry_run": True}}, "?dry_run=true"),
        ("POST /admin/review/purge?dry_run=true", None, "It takes none."),
        ("POST /admin/review/purge", {"dry_run": True}, "takes no body"),
    ],
)
def test_a_misplaced_dry_run_changes_nothing(server, request_line, body, advice):
    response = server.admin.request(*request_line.split(), json=body)
    assert response.status_code == 422
    assert advice in response.json()["detail"]
    assert server.admin.get(PATH).json()["version"] == 1


def test_a_dry_run_of_a_swap_checks_and_previews_the_bundle(fresh, tmp_path, monkeypatch):
    toy.write_bundle(tmp_path / "models/new", classes=("x", "y"), policy=Intent(target_error=0.02))
    (toy.write_bundle(tmp_path / "models/damaged", seed=1) / "costly.onnx").write_bytes(b"half")
    monkeypatch.delattr(
        "hpnet.inference.model.Model.resolve"
    )  # which reads the calibration records
    with Client(fresh.url, TOKEN) as client:
        served, preview = client.model(), client.set_model("new", dry_run=True)
        assert (preview.classes, preview.policy.model) == (["x", "y"], preview.id)
        assert (preview.policy.dry_run, preview.policy.error_bound) == (True, None)
        assert (preview.policy.certified, preview.policy.intent.target_error) == (True, 0.02)

        path = "/admin/model?dry_run=true"
        strict = fresh.admin.put(path, json={"bundle": "new", "policy": {"target_error": 1e-4}})
        assert (strict.json()["policy"]["certified"], strict.headers["etag"]) == (False, '"1"')
        assert fresh.admin.put(path, json={"bundle": "damaged"}).status_code == 422
        assert (client.model(), len(client.history())) == (served, 1)


def test_the_promise_is_not_stated_alone_while_the_alarm_is_on(tmp_path, bundle):
    with serve(tmp_path, bundle=bundle, target_error=0.02, audit_rate=1) as server:
        calm = server.http.get("/model").json()
        assert calm["alarm"] is None
        classify_all(server, [toy.image(0.1, unique=n) for n in range(8)])
        eventually(lambda: status(server)["backlog"]["audits"] == 8)
        Reviewer(server).label_all("dog")
        model = eventually(lambda: (m := server.http.get("/model").json())["alarm"] and m)
        assert model["alarm"]["since"] == status(server)["alarm"]["since"]
        for document in (model, model["policy"], server.admin.get(PATH).json()):
            assert document["guarantee"].startswith("Audits contradict this promise: with 95%")
        server.admin.post("/admin/review/alarm/acknowledge")
        assert server.http.get("/model").json() == calm
