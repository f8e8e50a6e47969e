import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import toy
from serving import serve

PATH = "/admin/threshold"


def test_every_admin_route_needs_the_token(server):
    paths = server.http.get("/openapi.json").json()["paths"]
    routes = [(method, path) for path in paths if "/admin" in path for method in paths[path]]
    assert len(routes) >= 6
    for method, path in routes:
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
