import hashlib
import io
from statistics import mean

import pytest
from PIL import Image

import toy
from hpnet.errors import TrainingError
from hpnet.policy.placeholders import UNKNOWN
from hpnet_learning import backlog, lease
from hpnet_learning.learner import Learner
from hpnet_learning.splits import split
from hpnet_service.audits import draws
from hpnet_service.review.export import export
from hpnet_service.storage.tables import audits
from postgres import database_url
from reviewing import classify_all, result, status
from serving import eventually, restart
from shapes import hpnet


def dataset_of(site, data=None):
    return split(site.queue.database, site.labels, toy.CLASSES, data)


def names(samples):
    return {sample.name for sample in samples}


@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
def test_a_first_model_answers_the_backlog_and_its_answers_are_never_learnt(site_with, kind):
    site = site_with(database_url(kind))
    images = site.images(260)
    answers = classify_all(site.server, images)
    assert {(each["reason"], each["review"]) for each in answers} == {("untrained", "queued")}
    site.label(20)
    assert site.step() == "too_few" and site.status["labels_needed"] > 0
    site.label(140)
    assert site.step() == "promoted"

    model, [entry, _] = site.model, site.server.admin.get("/admin/threshold/history").json()
    assert model["policy"]["certified"] and (entry["who"], entry["action"]) == ("learner", "model")
    results = [result(site.server, each) for each in answers]
    answered = [
        (r, data) for r, data in zip(results, images, strict=True) if r["state"] == "answered"
    ]
    assert {r["by"] for r, _ in answered} == {model["id"]} and len(answered) > 40
    assert sum(r["label"] != site.label_of(data) for r, data in answered) < 0.3 * len(answered)
    assert status(site.server)["backlog"]["items"] == 100 - len(answered)
    known = site.labels
    assert (len(known.drawn), known.others, site.status["labels"]) == (160, [], 160)
    assert site.status["shares"][0]["answered"] == 0
    assert site.step() is None


def test_a_sorted_folder_is_reviewed_in_random_order(site):
    images = sorted(site.images(120), key=site.label_of)
    classify_all(site.server, images)
    site.label(20)
    assert {each.label for each in site.labels.drawn} == set(toy.CLASSES)


def test_only_an_unbroken_run_of_draws_counts_and_a_skipped_one_has_no_class(site):
    site.send(12)
    skipped, _, third, *_ = (site.reviewer.claim() for _ in range(3))
    site.reviewer.act("skip", skipped)
    site.reviewer.label(third, "cat")
    site.reviewer.label_all("cat")
    known = site.labels
    assert ([each.label for each in known.drawn], known.others) == ([UNKNOWN], [])


def test_early_draws_mostly_calibrate_and_later_ones_change_no_earlier_role(site):
    site.send(60)
    site.label()
    early = site.labels.drawn
    site.send(140)
    site.label()
    assert site.labels.drawn[:60] == early
    shares = [mean(each.calibrates for each in some) for some in (early, site.labels.drawn[60:])]
    assert shares == pytest.approx([draws.CALIBRATING_EARLY, draws.CALIBRATING_LATE], abs=0.17)


def test_no_copy_of_a_calibration_draw_is_learnt_or_counts_twice(site, tmp_path):
    classify_all(site.server, images := site.images(40))
    site.label()
    before = dataset_of(site)
    classify_all(site.server, [data + b"again" for data in images])
    site.label()
    for number, data in enumerate(images):
        (folder := tmp_path / "photos" / site.label_of(data)).mkdir(parents=True, exist_ok=True)
        Image.open(io.BytesIO(data)).save(folder / f"{number}.bmp")
    after = dataset_of(site, tmp_path / "photos")
    learnt = [*after.train, *after.validation]
    assert after.calibration == before.calibration
    assert len(learnt) == 3 * (len(images) - len(after.calibration))
    assert not {each.digest for each in learnt} & {each.digest for each in after.calibration}


def test_a_purge_forgets_nothing_and_an_erasure_forgets_the_image(site, tmp_path):
    answers = classify_all(site.server, images := site.images(30))
    site.label()
    site.step()
    before = dataset_of(site)
    export(site.queue, tmp_path / "export")
    assert site.server.admin.post("/admin/review/purge").json() == {
        "images": 0,
        "bytes": 0,
        "kept": 30,
    }
    digests = [hashlib.sha256(data).hexdigest() for data in images]
    item = result(site.server, answers[digests.index(erased := before.train[0].name)])["item"]
    site.server.admin.delete(f"/admin/review/{item}/image")
    assert names(dataset_of(site).train) == names(before.train) - {erased}


@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
def test_one_learner_works_at_a_time_until_its_lease_runs_out(site_with, kind, monkeypatch):
    site = site_with(database_url(kind))
    other = Learner(site.queue, site.train)
    site.learner.lease.renew()
    with pytest.raises(lease.Taken):
        other.step()
    assert site.status["running"] and site.status["rounds"] == []
    monkeypatch.setattr(lease, "SECONDS", 0.2)
    site.learner.lease.renew()
    with other.lease.held():
        assert other.step().outcome == "too_few"


def test_without_promotion_an_admin_compares_the_model_and_swaps_to_it(site):
    site.with_settings(promote=False)
    site.send(160)
    site.label()
    assert site.step() == "certified" and not site.model["trained"]
    swap = {"bundle": site.status["offered"]}
    found = site.server.admin.put("/admin/model?dry_run=true", json=swap).json()["comparison"]
    assert found["old"]["coverage"] == 0 and found["new"]["coverage"] > 0.4
    assert found["images"] == len(site.datasets[-1].calibration)
    assert site.server.admin.put("/admin/model", json=swap).json()["policy"]["certified"]


def test_a_rollback_stands_until_there_are_new_labels(site):
    untrained = site.server.admin.get("/admin/threshold/history").json()[0]["bundle"]
    site.taught().send(400)
    site.label()
    assert site.status["due"]
    assert site.server.admin.put("/admin/model", json={"bundle": untrained}).status_code == 200
    assert (site.step(), site.step(), site.model["trained"]) == ("held", None, False)
    site.send(site.status["labels_needed"] + 2)
    site.label()
    assert site.step() == "promoted"


def test_a_policy_that_changes_during_a_round_stops_the_promotion(site):
    def overtaken(*arguments):
        site.server.admin.put("/admin/threshold", json={"target_error": "1%"})
        return site.train(*arguments)

    site.send(160)
    site.label()
    site.learner = Learner(site.queue, overtaken)
    assert site.step() == "certified"
    assert (site.model["trained"], site.status["offered"], site.step()) == (False, None, "too_few")


def test_a_promise_for_a_class_must_be_certified_too(site_with):
    site = site_with(max_wrong="cat=20%")
    site.send(100)
    site.label()
    assert site.step() == "unpromising"
    site.send(200)
    site.label()
    assert site.step() == "promoted" and '"cat" are wrong' in site.model["guarantee"]


def test_a_restart_with_the_same_command_keeps_the_promoted_model(site, tmp_path):
    site.taught()
    active = restart(tmp_path, classes="cat,dog,bird", target_error="20%")
    assert (active.model.bundle.id, active.version) == (site.model["id"], 2)


def test_a_proposed_class_is_adopted_with_the_labels_that_proposed_it(site):
    site.truth = ("cat", "dog", "fox")
    site.send(160)
    site.label()
    assert list(site.status["proposed"]) == ["fox"]
    assert (
        site.server.admin.post("/admin/learning/classes", json={"name": "owl"}).status_code == 422
    )
    assert site.server.admin.post("/admin/learning/classes", json={"name": "fox"}).is_success
    assert site.step() == "promoted" and "fox" in site.model["classes"]


def test_changed_traffic_raises_the_alarm_and_labelling_alone_mends_it(site_with):
    site = site_with(audit_rate=1, audit_daily_limit=10_000).taught()
    site.truth, first = ("dog", "cat", "bird"), site.model["id"]
    site.send(40)
    eventually(lambda: status(site.server)["backlog"]["items"] == 40)
    site.label()
    eventually(lambda: status(site.server)["alarm"]["on"])
    assert site.step() == "too_few"

    classify_all(site.server, recent := site.images(160))
    eventually(lambda: status(site.server)["backlog"]["items"] >= 155)
    site.label()
    assert site.step() == "promoted" and site.model["id"] != first
    assert names(site.datasets[-1].calibration) <= {hashlib.sha256(d).hexdigest() for d in recent}
    assert status(site.server)["alarm"]["acknowledged_by"] == "learner"
    assert site.server.classify(toy.image(0.01, 0))["label"] == "dog"


def test_an_alarm_leaves_the_images_from_before_the_first_model_to_people(site):
    site.send(5)
    assert len(backlog.unjudged(site.queue)) == 5
    wrong = {"item": "", "at": 0, "policy_version": 1, "answer": "cat", "verdict": "wrong"}
    with site.queue.locked() as transaction:
        transaction.connection.execute(audits.insert(), [wrong | {"error_bound": 0.05}] * 20)
        transaction.totals.verdicts += 1
    assert status(site.server)["alarm"]["on"]
    assert backlog.unjudged(site.queue) == [] and not site.reviewer.claim()["audit"]


def test_after_an_alarm_a_round_in_vain_is_followed_by_one_without_the_earlier_labels(site):
    site.send(20)
    site.label()
    with site.queue.locked() as transaction:
        transaction.totals.draws_after = 20
    site.server.admin.put("/admin/threshold", json={"max_wrong": {"cat": "10%"}})
    for count in (140, 25):
        site.send(count)
        site.label()
        site.step()
    assert [each.reviewed.sum() for each in site.datasets] == [pytest.approx(20, abs=2), 0]


def test_draws_taper_as_they_add_up_and_stop_without_a_learner(site):
    def rate():
        policy = site.learner.look().served.resolved["float32"]
        with site.queue.database.read() as connection:
            return draws.rate_wanted(connection, policy)

    site.taught()
    rejected = site.model["policy"]["expected_reject_rate"]
    assert rate() == pytest.approx(rejected * (4 / 0.2) / 161)
    site.learner.lease.renew(until=0)
    assert rate() == 0


def test_the_command_learns_once_and_says_what_is_needed(site, tmp_path):
    site.send(10)
    site.label()
    said = hpnet("learn", "--once", "--data-dir", tmp_path / "data").stdout
    assert f"about {site.status['labels_needed']} more labels" in said
    with pytest.raises(TrainingError, match="No server has used this database"):
        hpnet("learn", "--once", "--data-dir", tmp_path / "elsewhere")
