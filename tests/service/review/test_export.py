import csv
import io
import json
import shlex
from datetime import UTC, datetime, timedelta, timezone

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

import toy
from hpnet.bundle.files import Bundle
from hpnet.errors import DatasetError, HpnetError
from hpnet.inference.model import Model
from hpnet.policy.intent import Intent
from hpnet.policy.records import UNLABELLED
from hpnet_cli.main import app
from hpnet_service.review.export import export
from hpnet_training import datasets
from hpnet_training.evaluation.evaluate import evaluate
from hpnet_training.evaluation.figures import figures_of
from reviewing import Reviewer, classify_all, result, status, stored
from serving import eventually, serve

AWKWARD = ("../x", "=1+1", "audits", "<script>", 'a,"b";c', "Crème brûlée", "007", "-", "con")


def noise(seed):
    buffer = io.BytesIO()
    pixels = np.random.default_rng(seed).integers(0, 255, (8, 8, 3), np.uint8)
    Image.fromarray(pixels).save(buffer, "PNG")
    return buffer.getvalue()


@pytest.fixture
def run(tmp_path, database):
    variables = {"HPNET_DATA_DIR": str(tmp_path / "data"), "HPNET_DATABASE_URL": database}

    def hpnet(*arguments):
        words = [str(argument) for argument in arguments]
        done = CliRunner().invoke(app, words, env=variables, catch_exceptions=False)
        assert done.exit_code == 0, done.output
        return done.stdout

    return hpnet


def own_data(tmp_path):
    for seed in range(100, 120):
        folder = tmp_path / f"own/class{seed % 2}"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{seed}.png").write_bytes(noise(seed))
    return tmp_path / "own"


def rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_rejections_train_audits_calibrate_and_any_class_name_survives(start, run, tmp_path):
    bundle = toy.write_bundle(tmp_path / "awkward", classes=AWKWARD, size=100)
    server, out = start(bundle=bundle, threshold=0), tmp_path / "deep/out"
    reviewer = Reviewer(server)
    for seed, name in enumerate(AWKWARD):
        server.classify(noise(seed), reference="@SUM(1)")
        reviewer.label(reviewer.claim(), name)
    server.classify(noise(20))
    reviewer.act("label", reviewer.claim(), none_of_these=True, proposed="+fox")
    auditing = start(bundle=bundle, threshold=0, audit_rate=1)
    for seed, choice in [(30, {"label": "../x"}), (31, {"none_of_these": True})]:
        auditing.classify(noise(seed))
        reviewer.act("label", reviewer.claim(), **choice)
    said = run("review", "export", "--out", out)
    assert "to train on: 9\n" in said and "--keep-splits-of BUNDLE" in said

    data = datasets.load(own_data(tmp_path), reviewed=[out])
    assert set(data.classes) == {"class0", "class1", *AWKWARD}
    assert sorted(s.label for s in data.train if s.label in AWKWARD) == sorted(AWKWARD)
    assert not {sample.label for sample in data.calibration + data.validation} & set(AWKWARD)
    listed = rows(out / "labels.csv")
    assert [(out / row["path"]).read_bytes() for row in listed] == [noise(n) for n in range(9)]
    assert all((out / row["path"]).resolve().parents[1] == out.resolve() for row in listed)
    assert (listed[1]["label"], listed[1]["reference"]) == ("'=1+1", "'@SUM(1)")

    with pytest.raises(DatasetError, match="no fair sample"):
        datasets.held_out(out, Bundle.open(bundle).provenance, "calibrate")
    with pytest.raises(DatasetError, match="no fair sample"):
        datasets.load(out / "labels.csv")
    held = datasets.held_out(out / "audits", Bundle.open(bundle).provenance, "calibrate")
    assert sorted(sample.label for sample in held.samples) == ["(none of these)", "../x"]
    [unplaced] = rows(out / "none-of-these/labels.csv")
    assert (unplaced["label"], unplaced["proposed"]) == ("", "'+fox")
    assert (out / "none-of-these" / unplaced["path"]).read_bytes() == noise(20)


def test_purging_takes_only_bytes_whose_present_label_was_exported(start, run, tmp_path):
    server = start(threshold=0)
    reviewer = Reviewer(server)
    answers = [server.classify(noise(seed)) for seed in range(5)]
    claims = [reviewer.claim() for _ in answers]
    with pytest.raises(HpnetError, match="Nothing to export"):
        run("review", "export", "--out", tmp_path / "out")
    for claim in claims[:3]:
        reviewer.label(claim, "cat")
    assert server.admin.post("/admin/review/purge").json() == {"images": 0, "bytes": 0, "kept": 0}
    run("review", "export", "--out", tmp_path / "out")
    server.admin.put(f"/admin/review/{claims[1]['id']}/label", json={"label": "dog"})
    reviewer.act("undo", claims[2])
    reviewer.label(claims[3], "cat")

    assert "Purged 1 " in run("review", "purge")
    stories = ("exported", "corrected", "undone", "labelled later", "waiting")
    codes = [reviewer.get(f"/review/{claim['id']}/image").status_code for claim in claims]
    assert dict(zip(stories, codes, strict=True)) == dict.fromkeys(stories, 200) | {"exported": 404}
    assert result(server, answers[0])["label"] == "cat"
    assert result(server, server.classify(noise(0)))["label"] == "cat"
    with pytest.raises(HpnetError, match="not empty"):
        run("review", "export", "--out", tmp_path / "out")
    run("review", "export", "--out", tmp_path / "next")
    assert [row["label"] for row in rows(tmp_path / "next/labels.csv")] == ["dog", "cat"]


def test_an_export_of_audits_alone_gives_nothing_to_train_on(tmp_path, bundle):
    out = tmp_path / "out"
    with serve(tmp_path, bundle=bundle, audit_rate=1) as server:
        server.classify(toy.image())
        eventually(lambda: status(server)["backlog"]["items"])
        Reviewer(server).label_all("cat")
    words = ["review", "export", "--out", str(out), "--data-dir", str(tmp_path / "data")]
    assert CliRunner().invoke(app, words).exit_code == 0
    assert len(rows(out / "audits/labels.csv")) == 1
    assert datasets.load(own_data(tmp_path), reviewed=[out]).classes == ("class0", "class1")


def test_reviewers_come_and_go_without_a_restart(start, run):
    server = start()
    ana = Reviewer(server, run("reviewers", "add", "ana").strip())
    assert ana.get("/whoami").json()["name"] == "ana"
    for name, why in [("ana", "already"), ("Admin", "is not one of"), ("=x", "letters")]:
        with pytest.raises(HpnetError, match=why):
            run("reviewers", "add", name)
    run("reviewers", "revoke", "ana")
    assert run("reviewers", "list").startswith("ana\trevoked")
    with pytest.raises(HpnetError, match="No active reviewer"):
        run("reviewers", "revoke", "ana")
    again = Reviewer(server, run("reviewers", "add", "ana").strip())
    assert (ana.get("/whoami").status_code, again.get("/whoami").status_code) == (401, 200)


def audit(server, *seeds):
    before = server.metric("hpnet_audits_total")
    classify_all(server, [noise(seed) for seed in seeds])
    eventually(lambda: server.metric("hpnet_audits_total") == before + len(seeds))


def audits_in(out):
    """Each audit's seed and label."""
    seeds, folder = {noise(seed): seed for seed in range(10)}, out / "audits"
    return {
        seeds[(folder / r["path"]).read_bytes()]: r["label"] for r in rows(folder / "labels.csv")
    }


def test_skipped_and_expired_audits_are_exported_as_errors(start, run, tmp_path, bundle):
    server, out = start(audit_rate=1), tmp_path / "out"
    reviewer = Reviewer(server)
    audit(server, 0, 1, 2, 3)
    reviewer.label(reviewer.claim(), "cat")
    reviewer.act("label", reviewer.claim(), none_of_these=True)
    reviewer.act("skip", reviewer.claim())
    start(review_max_age_hours=1e-6)
    eventually(lambda: status(server)["expired"] == 2)
    assert "Purged 0 " in run("review", "purge")
    assert "skipped or expired: 2." in run("review", "export", "--out", out)
    assert audits_in(out) == {0: "cat", 1: "(none of these)", 2: "(unknown)", 3: "(unknown)"}

    model = Model.load(bundle, "cpu")
    figures = figures_of(evaluate(model, model.resolve(Intent(threshold=0.99)), out / "audits"))
    assert (figures.accepted, figures.unknown_labels) == (4, 3)
    assert figures.errors >= 3
    trained = datasets.load(own_data(tmp_path), reviewed=[out / "audits"])
    assert set(trained.classes) == {"cat", "class0", "class1"}
    assert "Purged 4 " in run("review", "purge")


def test_each_audit_reaches_one_export_in_the_order_drawn(start, run, tmp_path):
    server = start(audit_rate=1)
    reviewer = Reviewer(server)
    audit(server, 0, 1, 2, 3)
    easy, skipped, slow, quick = (reviewer.claim() for _ in range(4))
    reviewer.label(easy, "cat")
    reviewer.act("skip", skipped)
    reviewer.label(quick, "cat")
    assert "next export: 2." in run("review", "export", "--out", tmp_path / "first")
    assert audits_in(tmp_path / "first") == {0: "cat", 1: "(unknown)"}

    run("review", "purge")
    reviewer.label(slow, "dog")
    server.admin.put(f"/admin/review/{skipped['id']}/label", json={"label": "dog"})
    run("review", "export", "--out", tmp_path / "second")
    assert audits_in(tmp_path / "second") == {2: "dog", 3: "cat"}


def test_a_label_that_comes_before_the_purge_keeps_the_later_audits_too(start, run, tmp_path):
    server = start(audit_rate=1)
    reviewer = Reviewer(server)
    audit(server, 0, 1, 2)
    reviewer.label(reviewer.claim(), "cat")
    reviewer.act("skip", skipped := reviewer.claim())
    reviewer.label_all("cat")
    run("review", "export", "--out", tmp_path / "first")
    server.admin.put(f"/admin/review/{skipped['id']}/label", json={"label": "dog"})
    run("review", "purge")
    run("review", "export", "--out", tmp_path / "second")
    assert audits_in(tmp_path / "second") == {1: "dog", 2: "cat"}


def test_a_purged_rejection_that_is_drawn_later_is_exported_as_an_audit(start, run, tmp_path):
    server = start(threshold=0)
    server.classify(noise(0))
    Reviewer(server).label_all("dog")
    run("review", "export", "--out", tmp_path / "first")
    run("review", "purge")
    audit(start(threshold=0, audit_rate=1), 0)
    run("review", "export", "--out", tmp_path / "second")
    assert audits_in(tmp_path / "second") == {0: "dog"}


def test_an_erased_audit_stays_erased_and_calibrates_as_an_error(start, run, tmp_path, bundle):
    server = start(audit_rate=1)
    audit(server, 0, 1)
    server.admin.delete(f"/admin/review/{Reviewer(server).claim()['id']}/image")
    Reviewer(server).label_all("cat")
    assert "was erased: 1." in run("review", "export", "--out", tmp_path / "out")
    assert [file.read_bytes() for file in tmp_path.glob("out/**/*.png")] == [noise(1)]
    run("calibrate", bundle, tmp_path / "out/audits", "--add", "--out", tmp_path / "new")
    old, new = (Bundle.open(p).evidence("float32").calibration for p in (bundle, tmp_path / "new"))
    assert len(new) == len(old) + 2
    assert (new.labels[-1], new.hardness[-1].max()) == (UNLABELLED, 0)


def test_the_commands_find_and_erase_by_reference(start, run):
    server = start(threshold=0)
    ids = [server.classify(noise(n), reference=text)["id"] for n, text in enumerate(["a_", "ab"])]
    assert [
        json.loads(line)["id"] for line in run("review", "find", "--prefix", "a").splitlines()
    ] == ids
    with pytest.raises(HpnetError, match="at least one character"):
        run("review", "erase", "--prefix", "")
    assert "Would erase:\n  References: 2" in run("review", "erase", "--prefix", "a", "--dry-run")
    assert "Erased:\n  References: 1" in run("review", "erase", "a_")
    run("review", "compact")
    assert [result(server, {"id": each})["reference"] for each in ids] == [None, "ab"]


def test_audits_are_added_to_calibration_until_an_alarm_and_then_replace_it(start, run, tmp_path):
    server = start(audit_rate=1, target_error=0.02)
    audit(server, 0)
    Reviewer(server).label_all("dog")
    assert "audits --add --out" in run("review", "export", "--out", tmp_path / "healthy")
    classify_all(server, [toy.image(unique=n) for n in range(6)])
    eventually(lambda: status(server)["backlog"]["audits"] == 6)
    Reviewer(server).label_all("dog")
    assert status(server)["alarm"]["on"]
    server.admin.post("/admin/review/alarm/acknowledge")
    said = run("review", "export", "--out", tmp_path / "broken")
    assert "audits --out" in said and "export again with --since" in said


@pytest.mark.parametrize("database", [None])
@pytest.mark.parametrize("zone", [None, timezone(timedelta(hours=-5))])
def test_audits_from_before_a_change_are_kept_apart(start, run, tmp_path, zone):
    server, out = start(audit_rate=1), tmp_path / "out"
    audit(server, 0, 1)
    now = datetime.now(UTC)
    audit(server, 2)
    Reviewer(server).label_all("cat")
    start(threshold=0).classify(noise(3))
    Reviewer(server).label_all("dog")
    since = now.astimezone(zone) if zone else now.replace(tzinfo=None)
    assert "audits --out" in run("review", "export", "--out", out, "--since", since)

    def files(folder):
        return {file.read_bytes() for file in (out / folder).rglob("*.png")}

    assert (files("audits"), files("earlier-audits")) == ({noise(2)}, {noise(0), noise(1)})
    assert {row["drawn_as"] for row in rows(out / "earlier-audits/labels.csv")} == {"audit"}
    assert [row["label"] for row in rows(out / "labels.csv")] == ["dog"]
    assert datasets.load(own_data(tmp_path), reviewed=[out]).classes == ("class0", "class1", "dog")


def test_the_printed_command_adds_the_audits_to_the_calibration_images(
    start, run, tmp_path, bundle
):
    server = start(audit_rate=1)
    audit(server, 0, 1)
    Reviewer(server).act("skip", Reviewer(server).claim())
    Reviewer(server).label_all("cat")
    said = run("review", "export", "--out", tmp_path / "my export")
    [command] = [shlex.split(line) for line in said.splitlines() if "hpnet calibrate" in line]
    paths = {"BUNDLE": bundle, "BUNDLE2": tmp_path / "next"}
    run(*(paths.get(word, word) for word in command[1:]))
    old, new = (Bundle.open(path).evidence("float32").calibration for path in paths.values())
    assert sorted(new.labels[len(old) :]) == [UNLABELLED, toy.CLASSES.index("cat")]


def test_an_export_keeps_coat_and_its_lower_case_apart(tmp_path):
    classes = ("Coat", "coat", "Dress")
    bundle = toy.write_bundle(tmp_path / "bundle", classes=classes, size=20)
    with serve(tmp_path, bundle=bundle, audit_rate=0) as server:
        for name in classes:
            server.classify(toy.image(0.9, unique=name))
            Reviewer(server).label_all(name)
    with stored(tmp_path) as queue:
        export(queue, tmp_path / "out")
    rows = csv.DictReader((tmp_path / "out/labels.csv").read_text("utf-8-sig").splitlines())
    folders = {row["label"]: row["path"].split("/")[0].lower() for row in rows}
    assert tuple(folders) == classes
    assert len(set(folders.values())) == len(classes)
