import random
from contextlib import contextmanager

import pytest

import toy
from hpnet.errors import PolicyError, Uncertifiable
from hpnet.policy.intent import Intent
from hpnet_service.models.catalogue import Catalogue
from hpnet_service.models.history import History
from hpnet_service.models.replica import Replica
from hpnet_service.models.workers import Workers
from hpnet_service.settings import Settings
from reviewing import stored
from serving import restart


@contextmanager
def admin(folder):
    catalogue = Catalogue(Settings(models_dir=folder / "models", device="cpu"))
    with stored(folder) as queue:
        yield Replica(restart(folder), History(queue.database), catalogue, Workers())


def admin_sets(folder, **change):
    with admin(folder) as replica:
        replica.change(Intent(**change), "admin", None)


@pytest.fixture(scope="module")
def retrained(tmp_path_factory):
    path = tmp_path_factory.mktemp("bundles") / "retrained"
    return toy.write_bundle(path, seed=1, policy=Intent(target_error=0.05))


@pytest.mark.parametrize("admins", [0.01, 0.1])
def test_replicas_with_different_arguments_never_undo_an_admin(tmp_path, bundle, admins, caplog):
    for target in (0.05, 0.02):
        restart(tmp_path, bundle=bundle, target_error=target)
    admin_sets(tmp_path, target_error=admins)
    for target in (0.05, 0.02, 0.05):
        active = restart(tmp_path, bundle=bundle, target_error=target)
        assert (active.policy.error_bound, active.version) == (admins, 3)
    assert f"stays at a target error of {admins:.0%}" in caplog.messages[-1]
    assert "For a target error of 5% and a budget of 100%, add --override" in caplog.messages[-1]


@pytest.mark.parametrize(
    ("admins", "argument", "wins"),
    [
        ({"target_error": 0.02}, {"target_error": 0.03}, False),
        ({"target_error": 0.02}, {"target_error": 0.01}, True),
        ({"target_error": 0.02}, {"threshold": 0.01}, False),
        ({"target_error": 0.02}, {"reject_rate": 0.9}, False),
        ({"target_error": 0.02}, {"budget": 0.5}, True),
        ({"threshold": 0.3}, {"threshold": 0.4}, False),
        ({"threshold": 0.3}, {"target_error": 0.05}, False),
        ({"threshold": 0.95}, {"target_error": 0.01}, True),
        ({"reject_rate": 0.3}, {"reject_rate": 0.1}, False),
        ({"reject_rate": 0.3}, {"threshold": 0.9}, False),
        ({"reject_rate": 0.3}, {"threshold": 0.2}, True),
        ({"budget": 0.5}, {"budget": 0.9}, False),
        ({"budget": 0.5}, {"budget": 0.1}, False),
        ({"budget": 0.5}, {"threshold": 0.9}, True),
    ],
    ids=str,
)
def test_a_new_argument_wins_unless_it_loosens(tmp_path, bundle, admins, argument, wins):
    first = restart(tmp_path, bundle=bundle).policy.intent
    admin_sets(tmp_path, **admins)
    kept = first.updated(Intent(**admins))
    asked = kept.updated(Intent(**argument))
    assert restart(tmp_path, bundle=bundle, **argument).policy.intent == (asked if wins else kept)
    assert restart(tmp_path, bundle=bundle, override=True, **argument).policy.intent == asked


def test_an_override_frees_later_starts(tmp_path, bundle):
    restart(tmp_path, bundle=bundle)
    admin_sets(tmp_path, target_error=0.01)
    restart(tmp_path, target_error=0.02, override=True)
    assert restart(tmp_path, target_error=0.05).policy.error_bound == 0.05


def test_another_bundle_inherits_the_target_and_budget(tmp_path, bundle, retrained):
    restart(tmp_path, bundle=bundle)
    admin_sets(tmp_path, target_error=0.02, budget=0.5)
    active = restart(tmp_path, bundle=retrained, target_error=0.05)
    assert active.model.bundle.path == retrained
    assert active.policy.intent == Intent(target_error=0.02, budget=0.5)


def test_another_bundle_does_not_inherit_a_threshold(tmp_path, bundle, retrained, caplog):
    restart(tmp_path, bundle=bundle)
    admin_sets(tmp_path, threshold=0.2)
    assert restart(tmp_path, bundle=retrained).policy.intent == Intent(target_error=0.05, budget=1)
    assert "A threshold belongs to its model" in caplog.text
    assert restart(tmp_path, bundle=bundle, threshold=0.9).policy.threshold == 0.2


def test_a_bundle_that_cannot_keep_the_target_needs_an_override(tmp_path, bundle):
    weak = toy.write_bundle(tmp_path / "weak", size=100)
    restart(tmp_path, bundle=bundle)
    admin_sets(tmp_path, target_error=0.01)
    with pytest.raises(Uncertifiable, match="An admin set a target error of 1%") as refusal:
        restart(tmp_path, bundle=weak)
    assert str(refusal.value).endswith(" --override")
    assert restart(tmp_path).model.bundle.path == bundle
    assert restart(tmp_path, bundle=weak, override=True).model.bundle.path == weak


def test_replicas_with_different_bundles_never_undo_a_swap(tmp_path, bundle, retrained, caplog):
    chosen = toy.write_bundle(tmp_path / "models/chosen", seed=2)
    for path in (bundle, retrained):
        restart(tmp_path, bundle=path)
    with admin(tmp_path) as replica:
        replica.change(Intent(), "admin", None, "chosen")
    for path in (bundle, retrained, bundle):
        assert restart(tmp_path, bundle=path).model.bundle.path == chosen
    assert "swapped the model to chosen" in caplog.messages[-1]


def test_no_run_of_starts_loosens_an_admins_target(tmp_path, bundle, retrained):
    draw = random.Random(0)
    goals = [{}, {"threshold": 0.9}, {"reject_rate": 0.05}]
    goals += [{"target_error": target} for target in (0.015, 0.02, 0.03, 0.05)]
    restart(tmp_path, bundle=bundle)
    for _ in range(4):
        admin_sets(tmp_path, target_error=(target := draw.choice([0.02, 0.03])))
        for _ in range(8):
            path = draw.choice([None, bundle, retrained])
            policy = restart(tmp_path, bundle=path, **draw.choice(goals)).policy
            assert policy.certified and policy.error_bound <= target


@pytest.mark.parametrize(
    ("argument", "misses"),
    [
        ({"max_miss": "dog=10%"}, {"dog": 0.05}),
        ({"max_miss": "dog=off"}, {"dog": 0.05}),
        ({"threshold": 0.01}, {"dog": 0.05}),
        ({"max_miss": "dog=2%,cat=5%"}, {"cat": 0.05, "dog": 0.02}),
        ({"max_miss": "dog=off", "override": True}, None),
    ],
)
def test_a_start_never_loosens_an_admins_promise_for_a_class(tmp_path, bundle, argument, misses):
    restart(tmp_path, bundle=bundle, target_error=0.05)
    admin_sets(tmp_path, max_miss="dog=5%")
    for _ in range(2):
        intent = restart(tmp_path, bundle=bundle, **argument).policy.intent
        assert (intent.target_error, intent.max_miss) == (0.05, misses)


def test_a_bundle_without_the_promised_class_is_refused_at_a_start(tmp_path, bundle):
    restart(tmp_path, bundle=bundle)
    admin_sets(tmp_path, max_miss="dog=5%")
    other = toy.write_bundle(tmp_path / "other", classes=("cat", "dogs"))
    with pytest.raises(PolicyError, match=r"Did you mean 'dogs'.*--override"):
        restart(tmp_path, bundle=other)


def test_a_promise_in_a_variable_joins_a_target_in_a_flag(monkeypatch):
    monkeypatch.setenv("HPNET_MAX_MISS", "a, b=1%,c=2%")
    wanted = Intent(target_error=0.1, max_miss={"a, b": 0.01, "c": 0.02})
    assert Settings.load(target_error="10%").change == wanted
    assert Settings.load(threshold="0.5").change == Intent(threshold=0.5)
