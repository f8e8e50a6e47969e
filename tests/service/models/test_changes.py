import math
import random

import pytest

import toy
from hpnet.policy.intent import Intent
from serving import restart, serve

OWN_TARGET = 0.05


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder, own = tmp_path_factory.mktemp("models"), Intent(target_error=OWN_TARGET)
    for seed, name in enumerate(["second", "third"], 1):
        toy.write_bundle(folder / name, seed=seed, policy=own)
    toy.write_bundle(folder / "lax", seed=3)
    toy.write_bundle(folder / "weak", size=100)
    toy.write_bundle(folder / "dogless", classes=("cat", "fox"))
    return folder


@pytest.fixture
def server(tmp_path, bundle, models):
    with serve(tmp_path, bundle=bundle, models_dir=models) as server:
        yield server


def set_policy(server, **change):
    server.admin.put("/admin/threshold", json=change).raise_for_status()


def swap(server, name, query="", **body):
    return server.admin.put(f"/admin/model{query}", json={"bundle": name, **body})


def promises(response):
    intent = response.raise_for_status().json()["policy"]["intent"]
    return {
        kind: intent[kind] for kind in ("target_error", "max_miss", "max_wrong") if intent[kind]
    }


def test_an_admins_promises_outlast_swaps_and_a_restart(server, tmp_path, models):
    given = {"target_error": 0.02, "max_miss": {"dog": 0.05}, "max_wrong": {"cat": 0.05}}
    set_policy(server, **given)
    assert promises(swap(server, "second", "?dry_run=true")) == given
    for name in ("second", "third", "second"):
        assert promises(swap(server, name)) == given
    restarted = restart(tmp_path, models_dir=models, target_error=0.1)
    assert restarted.policy.intent.promises == Intent(**given).promises


def test_a_target_from_the_command_line_outlasts_swaps(tmp_path, bundle, models):
    with serve(tmp_path, bundle=bundle, models_dir=models, target_error=0.02) as server:
        for name in ("second", "third"):
            assert promises(swap(server, name)) == {"target_error": 0.02}


@pytest.mark.parametrize(("loosened", "expected"), [(None, 0.1), (0.3, 0.3)])
def test_a_stricter_bundle_in_between_hides_no_target_from_the_command_line(
    tmp_path, bundle, models, loosened, expected
):
    with serve(tmp_path, bundle=bundle, models_dir=models, target_error=0.1) as server:
        if loosened:
            set_policy(server, target_error=loosened)
        assert promises(swap(server, "second")) == {"target_error": OWN_TARGET}
        assert promises(swap(server, "lax")) == {"target_error": expected}


def test_a_bundle_keeps_its_own_target_where_that_is_stricter(server):
    set_policy(server, target_error=0.1)
    assert promises(swap(server, "second")) == {"target_error": OWN_TARGET}


def test_a_bundles_own_target_does_not_pass_to_the_next(server):
    swap(server, "second").raise_for_status()
    assert promises(swap(server, "weak")) == {}


@pytest.mark.parametrize(
    ("name", "given", "cause"),
    [
        ("weak", {"target_error": 0.01}, "1% can't be certified"),
        ("dogless", {"max_miss": {"dog": 0.05}}, "'dog', which is no class"),
    ],
)
def test_a_bundle_that_cannot_keep_a_promise_needs_an_override(server, name, given, cause):
    set_policy(server, **given)
    served, refused = server.http.get("/model").json(), swap(server, name)
    assert refused.status_code == 422
    assert cause in refused.json()["detail"] and '"override": true' in refused.json()["detail"]
    assert server.http.get("/model").json() == served
    assert promises(swap(server, name, override=True)) == {}
    assert promises(swap(server, "second")) == {"target_error": OWN_TARGET}


def test_the_swaps_own_policy_loosens_only_what_it_names(server):
    set_policy(server, target_error=0.02, max_miss={"dog": 0.05})
    swapped = swap(server, "second", policy={"target_error": 0.1})
    assert promises(swapped) == {"target_error": 0.1, "max_miss": {"dog": 0.05}}


def test_no_run_of_swaps_loosens_the_admins_last_target(server):
    draw = random.Random(0)
    for _ in range(4):
        set_policy(server, threshold=0.5)
        swap(server, draw.choice(["second", "third"])).raise_for_status()
        set_policy(server, target_error=(target := draw.choice([0.02, 0.03, 0.1])))
        for name in draw.choices(["second", "third"], k=3):
            assert promises(swap(server, name))["target_error"] <= target


def test_the_gauge_shows_no_bound_under_promises_for_classes_alone(server):
    set_policy(server, max_miss={"dog": 0.05})
    assert math.isnan(server.metric("hpnet_error_bound"))
    set_policy(server, target_error=0.02)
    assert server.metric("hpnet_error_bound") == 0.02
