from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict

import pytest

import toy
from hpnet.bundle.files import Bundle, pack, records_file
from hpnet_service.models.history import History
from hpnet_service.storage.tables import policies
from reviewing import stored
from serving import eventually, restart

PATH = "/admin/threshold"


@pytest.fixture(scope="module")
def twofold(tmp_path_factory):
    """A bundle whose INT8 scores differ a little from its float32 scores."""
    folder = tmp_path_factory.mktemp("twofold")
    plain = Bundle.open(toy.write_bundle(folder / "plain", precisions=("int8", "float32")))
    files = toy.contents(plain)
    for split in ("validation", "calibration"):
        records = asdict(getattr(plain.evidence("int8"), split))
        records["hardness"] *= 0.987
        files[records_file("int8", split)] = pack(records)
    return Bundle.write(folder / "bundle", plain.manifest, files).path


@pytest.fixture
def run_in(monkeypatch):
    return lambda precision: monkeypatch.setattr(
        "hpnet.inference.model.served_on", lambda *_: [precision]
    )


def test_other_replicas_and_restarts_serve_what_was_applied(start, other_resolver):
    one = start()
    applied = one.admin.put(PATH, json={"target_error": "2%", "budget": 0.5}).json()
    other_resolver()
    other = start()
    assert other.admin.get(PATH).json() == applied

    one.admin.put(PATH, json={"threshold": 0.1})
    again = one.admin.put(PATH, json=applied["intent"]).json()
    assert again == applied | {"version": applied["version"] + 2}
    eventually(lambda: other.admin.get(PATH).json() == again)


def test_a_model_that_comes_back_has_its_certificate(tmp_path, bundle, other_resolver):
    first = restart(tmp_path, bundle=bundle, target_error=0.02).policy
    other_resolver()
    restart(tmp_path, bundle=toy.write_bundle(tmp_path / "other", seed=1))
    assert restart(tmp_path, bundle=bundle).policy == first


def test_each_precision_has_its_own(tmp_path, database, twofold, run_in, other_resolver):
    def served():
        for precision in ("int8", "float32"):
            run_in(precision)
            yield restart(tmp_path, bundle=twofold, target_error=0.02, database_url=database).policy

    int8, float32 = served()
    assert int8.threshold == pytest.approx(0.987 * float32.threshold)
    other_resolver()
    assert list(served()) == [int8, float32]


def test_of_replicas_that_resolve_together_the_first_wins(tmp_path, database, bundle):
    policy = restart(tmp_path, bundle=bundle, database_url=database).policy

    def offer(threshold):
        with stored(tmp_path, database) as queue:
            history, ours = (
                History(queue.database),
                policy.model_copy(update={"threshold": threshold}),
            )
            return history.add_resolved(history.latest(), "int8", ours).resolved

    with ThreadPoolExecutor(4) as pool:
        first, *others = pool.map(offer, (0.1, 0.2, 0.3, 0.4))
    assert others == [first] * 3
    assert first["float32"] == policy


@pytest.mark.parametrize("goal", [{"target_error": 0.02}, {"reject_rate": 0.2, "budget": 0.5}])
def test_a_bare_threshold_stays_with_its_precision(tmp_path, twofold, run_in, other_resolver, goal):
    run_in("float32")
    float32 = restart(tmp_path / "apart", bundle=twofold, **goal).policy
    run_in("int8")
    int8 = restart(tmp_path, bundle=twofold, **goal).policy
    with stored(tmp_path) as queue, queue.database.write() as connection:  # as in revision 0002
        connection.execute(policies.update().values(precision=None, resolved={}, pinned=None))
    other_resolver()
    run_in("float32")
    assert restart(tmp_path).policy.threshold == float32.threshold / 2
    run_in("int8")
    assert restart(tmp_path).policy == int8
