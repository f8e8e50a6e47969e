"""An erased image leaves the learner's cache, and never helps a certificate."""

import hashlib
import sqlite3
from contextlib import closing

import numpy as np
import pytest

import toy
from hpnet.bundle.files import Bundle
from hpnet.policy.intent import Intent
from hpnet.policy.records import UNANSWERED
from hpnet.policy.resolving import Routed
from hpnet_learning.learner import Learner
from hpnet_learning.splits import split
from hpnet_service.review.erasure.erasing import erase
from hpnet_service.review.results.search import Selection
from hpnet_training.networks import cache
from hpnet_training.networks.features import originals
from reviewing import classify_all


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HPNET_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


def labelled(site, count):
    """Each image's reference, by its digest."""
    classify_all(site.server, images := site.images(count))
    site.label()
    return {hashlib.sha256(data).hexdigest(): str(index) for index, data in enumerate(images)}


def erase_all(site, references):
    for reference in references:
        erase(site.queue, Selection(reference=reference), "admin")


def test_the_features_of_an_icon_go_whether_the_learner_runs_or_is_down(site, folder):
    references = labelled(site, 20)
    site.step()
    database, table = site.queue.database, cache.FeatureTable("0" * 32)
    samples = split(database, site.labels, toy.CLASSES, None).calibration[:3]
    keys = [picture.key for picture in originals(samples)]
    rows = {key: site.random.random(64, np.float32) for key in [*keys, f"{keys[0]}-varied"]}
    table.add(rows)

    erase_all(site, [references[samples[0].name]])
    assert site.step() is None
    assert list(table.read(rows)) == keys[1:]
    erase_all(site, [references[samples[1].name]])
    Learner(site.queue).forgetting.catch_up()
    [file] = folder.iterdir()
    assert [key for key, row in rows.items() if row.tobytes() in file.read_bytes()] == keys[2:]


def test_a_table_that_knows_icons_by_their_pixels_goes_whole(folder):
    folder.mkdir()
    with closing(sqlite3.connect(file := folder / f"{'0' * 32}.features")) as table:
        table.execute("CREATE TABLE features (image TEXT PRIMARY KEY, row BLOB)")
    cache.FeatureTable("0" * 32).add({"pixels": np.ones(1, np.float32)})
    cache.forget([])
    assert file.exists()
    cache.forget(["a" * 64])
    assert not file.exists()


def test_an_erased_calibration_draw_counts_as_an_error(site, tmp_path):
    references = labelled(site, 160)
    calibrating = [references[each.digest] for each in site.labels.drawn if each.calibrates]
    others = [each for each in references.values() if each not in calibrating]
    erase_all(site, [*calibrating[:2], others[0]])
    assert site.step() == "promoted"
    bundle = Bundle.open(tmp_path / "models" / site.status["rounds"][-1]["bundle"])
    records = bundle.evidence("float32").calibration
    assert len(records) == len(site.datasets[-1].calibration) + 2
    hardness, wrong = records[-2:].along(np.zeros(2, int))
    assert (hardness.tolist(), wrong.tolist()) == ([0, 0], [True, True])


def test_after_many_erasures_only_new_draws_certify(site):
    labelled(site, 60)
    erase(site.queue, Selection(prefix="1"), "admin")
    erase(site.queue, Selection(prefix="2"), "admin")
    assert site.step() == "too_few"
    assert site.learner.look().after == 60
    site.taught()


@pytest.mark.parametrize(
    "goal",
    [{"target_error": 0.1}, {"max_miss": {"cat": 0.1}}, {"max_wrong": {"cat": 0.1, "dog": 0.1}}],
)
def test_no_choice_of_erasures_makes_a_test_easier_to_pass(tmp_path, goal):
    bundle = Bundle.open(toy.write_bundle(tmp_path / "toy", size=400))
    evidence, generator = bundle.evidence("float32"), np.random.default_rng(0)
    routed, whole = (
        Routed(Intent.parse(**goal), evidence, bundle.manifest.costs),
        evidence.calibration,
    )

    def counts(records):
        held = routed.route(records)
        scores, cuts = routed.ranking.scores(held), np.linspace(0, 0.9, 10)
        images, errors = np.array(
            [r.tally(scores, cuts) for r in routed.ranking.risks(held)]
        ).swapaxes(0, 1)
        return errors, images - errors

    errors, others = counts(whole)
    for gone in (routed.route(whole).wrong, *(generator.random((5, len(whole))) < 0.1)):
        left = whole[~gone].with_erased(whole.labels[gone])
        assert (left.answers[:, 0] == UNANSWERED).sum() == gone.sum() > 0
        later_errors, later_others = counts(left)
        assert (later_errors >= errors).all() and (later_others <= others).all()
