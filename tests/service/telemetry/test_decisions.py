import base64
import hashlib
import json
import os
import shutil
import stat
import subprocess
from datetime import UTC, datetime
from pathlib import Path

import pytest

import toy
from hpnet.schemas import MAX_BATCH
from hpnet_service.errors import StartError
from hpnet_service.telemetry import decisions
from serving import eventually, serve, spawn

DROPPED = "hpnet_decision_log_dropped_total"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "decisions.jsonl"


def lines(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def encoded(data):
    return base64.b64encode(data).decode()


def batch(server, images, **options):
    response = server.http.post("/classify/batch", json={"images": images}, **options)
    return response.json()["results"]


@pytest.mark.parametrize("hardness", [0.1, 0.9])
def test_a_line_repeats_the_answer_and_names_the_file_and_the_request(
    tmp_path, bundle, path, hardness
):
    data, before = toy.image(hardness), datetime.now(UTC)
    with serve(tmp_path, bundle=bundle, decision_log=path) as server:
        server.http.headers["x-request-id"] = "order-7"
        answer = server.classify(data, reference="part 12")
    [line] = lines(path)
    assert before <= datetime.fromisoformat(line.pop("time")) <= datetime.now(UTC)
    del answer["top"]
    more = {"digest": hashlib.sha256(data).hexdigest(), "request_id": "order-7"}
    assert line == answer | more | dict.fromkeys(["error", "application", "trace_id"])
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_a_rejected_file_is_hashed_once_for_the_queue_and_the_log(
    tmp_path, bundle, path, monkeypatch
):
    data, hashed, sha256 = toy.image(0.9), [], hashlib.sha256
    with serve(tmp_path, bundle=bundle, decision_log=path) as server:
        monkeypatch.setattr(hashlib, "sha256", lambda text: hashed.append(text) or sha256(text))
        assert server.classify(data)["review"] == "queued"
    assert (hashed.count(data), lines(path)[0]["digest"]) == (1, sha256(data).hexdigest())


def test_every_route_logs_every_image_in_order(tmp_path, bundle, path):
    files = [toy.image(0.1, unique=n) for n in range(6)] + [toy.image() + bytes(2**20)]
    tensor = {"name": "image", "datatype": "BYTES", "shape": [2]}
    with serve(tmp_path, bundle=bundle, decision_log=path) as server:
        server.http.post("/classify", json={"image": encoded(files[0])})
        server.http.post("/classify/batch", files=[("image", each) for each in files[1:3]])
        batch(server, [encoded(files[3])])
        inputs = [tensor | {"data": [encoded(each) for each in files[4:6]]}]
        server.http.post("/v2/models/hpnet/infer", json={"inputs": inputs})
        server.classify(files[6])
    assert [line["digest"] for line in lines(path)] == [
        hashlib.sha256(each).hexdigest() for each in files
    ]


def test_an_unreadable_image_has_a_line_with_its_cause(tmp_path, bundle, path):
    with serve(tmp_path, bundle=bundle, decision_log=path) as server:
        alone = server.http.post("/classify?reference=a", content=b"text").json()
        _, no_base64 = batch(server, [encoded(toy.image()), {"image": "?", "reference": "b"}])
    assert [(e["status"], e["reference"], e["error"], bool(e["digest"])) for e in lines(path)] == [
        ("error", "a", alone["detail"], True),
        ("accepted", None, None, True),
        ("error", "b", no_base64["error"]["detail"], False),
    ]


def test_a_first_start_with_no_model_logs_into_its_new_data_folder(tmp_path):
    path = tmp_path / "data" / "decisions.jsonl"
    with serve(tmp_path, classes="good,bad", target_error="5%", decision_log=path) as server:
        server.classify(toy.image())
    assert [(line["reason"], line["review"]) for line in lines(path)] == [("untrained", "queued")]


def test_references_stay_text_and_can_be_searched_for(tmp_path, bundle, path):
    references = ['","status":"rejected', "a\\nb\\", "Gehäuse 部品 🔩", "=1+1", "%s {0}", "007"]
    with serve(tmp_path, bundle=bundle, decision_log=path) as server:
        batch(server, [{"image": encoded(toy.image()), "reference": r} for r in references])
    assert [line["reference"] for line in lines(path)] == references
    assert "Gehäuse".encode() in path.read_bytes()


@pytest.mark.parametrize("where", ["no-folder/log", "."])
def test_a_path_that_cannot_be_written_stops_the_start(tmp_path, bundle, where):
    with (
        pytest.raises(StartError, match=r"Can't write the decision log.*HPNET_DECISION_LOG"),
        serve(tmp_path, bundle=bundle, decision_log=tmp_path / where),
    ):
        pass


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk_drops_lines_but_no_answers(tmp_path, bundle, path):
    path.symlink_to("/dev/full")
    with serve(tmp_path, bundle=bundle, decision_log=path) as server:
        lost = batch(server, [encoded(toy.image())] * 3)
        eventually(lambda: server.metric(DROPPED, cause="write_failed") == len(lost))
        path.unlink()
        kept = server.classify(toy.image())
    assert [line["id"] for line in lines(path)] == [kept["id"]]


def test_a_stalled_pipe_holds_up_no_request_and_each_line_is_written_or_counted(
    tmp_path, bundle, path, monkeypatch
):
    monkeypatch.setattr(decisions, "MOST_WAITING", 300)
    os.mkfifo(path)
    requests, received = 5, tmp_path / "received"
    with received.open("wb") as file, serve(tmp_path, bundle=bundle, decision_log=path) as server:
        for _ in range(requests):
            assert len(batch(server, [encoded(toy.image())] * MAX_BATCH)) == MAX_BATCH
        dropped = server.metric(DROPPED, cause="stalled")
        reader = subprocess.Popen(["cat", path], stdout=file)
    assert reader.wait(20) == 0
    assert dropped > 0
    assert len(lines(received)) + dropped == requests * MAX_BATCH


def test_two_workers_share_a_file_that_logrotate_moves(tmp_path, bundle, path):
    logrotate = shutil.which("logrotate") or pytest.skip("needs `logrotate`")
    (config := tmp_path / "rotate.conf").write_text(f"{path} {{\nrotate 9\nmissingok\n}}\n")
    config.chmod(0o600)
    answers, images = [], [encoded(toy.image())] * 20
    with spawn(tmp_path, bundle, workers=2, decision_log=path) as server:
        for _ in range(2):
            eventually(lambda: not answers or (path.exists() and path.stat().st_size))
            subprocess.run([logrotate, "-f", "-s", tmp_path / "state", config], check=True)
            for _ in range(15):
                answers.extend(batch(server, images, headers={"connection": "close"}))
    logged = [line for each in tmp_path.glob("decisions.*") for line in lines(each)]
    assert sorted(line["id"] for line in logged) == sorted(answer["id"] for answer in answers)
    assert len({line["request_id"][:12] for line in logged}) == 2
    assert lines(path) and lines(tmp_path / "decisions.jsonl.1")


def test_a_line_names_the_application_and_never_its_key(tmp_path, bundle, path):
    named, unnamed = "the-key-of-the-sorter", "an-unnamed-key"
    keys = {"named_keys": f"sorter={named}", "api_keys": unnamed}
    with serve(tmp_path, bundle=bundle, decision_log=path, **keys) as server:
        for key in (named, unnamed, "a-wrong-key"):
            server.http.headers["authorization"] = f"Bearer {key}"
            server.http.post("/classify", content=toy.image())
    assert [line["application"] for line in lines(path)] == ["sorter", None]
    assert "key" not in path.read_text()
