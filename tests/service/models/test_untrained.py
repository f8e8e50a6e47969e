import pytest

import toy
from hpnet.errors import HpnetError
from hpnet.policy.intent import Intent
from hpnet_service.settings import Settings
from serving import restart, serve


def test_every_image_is_queued_and_a_broken_one_is_refused(tmp_path):
    with serve(tmp_path, classes=" good, a/b! ,Größe,", target_error="5%") as server:
        answer, model = server.classify(toy.image()), server.http.get("/model").json()
        assert (answer["reason"], answer["review"]) == ("untrained", "queued")
        assert answer["hardness"] > answer["threshold"]
        assert model["classes"] == ["good", "a/b!", "Größe"] and not model["policy"]["certified"]
        assert server.http.post("/classify", content=toy.image()[:50]).status_code == 422
        assert server.admin.get("/admin/threshold/curve").json() == []
    assert restart(tmp_path).model.bundle.id == model["id"]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"classes": "good"}, "at least two"),
        ({"classes": "good,bad,good"}, "each once"),
        ({"classes": "good,(unknown)"}, "no name for a class"),
        ({"classes": "good,bad"}, "--target-error"),
        ({"classes": "good,bad", "max_miss": "dent=1%"}, "no class of the model"),
        ({"classes": "good,bad", "target_error": "5%", "bundle": "any"}, "not both"),
    ],
)
def test_a_start_that_could_never_learn_is_refused(tmp_path, fields, cause):
    with pytest.raises(HpnetError, match=cause):
        restart(tmp_path, **Settings.load(**fields).model_dump(include=set(fields)))


def test_with_a_learner_a_bundle_that_misses_its_target_leaves_all_to_people(tmp_path):
    missed = Intent(target_error=0.0001)
    bundle = toy.write_bundle(tmp_path / "toy", size=100, policy=missed, always_review=("dog",))
    first, again = (restart(tmp_path, bundle=bundle, learn=True) for _ in range(2))
    manifest = first.model.bundle.manifest
    assert (manifest.classes, manifest.always_review) == (toy.CLASSES, ("dog",))
    assert (first.policy.intent.target_error, first.policy.expected_reject_rate) == (0.0001, 1)
    assert again.version == first.version
