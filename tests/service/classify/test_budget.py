import asyncio
import io
import json
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

import pytest
from PIL import Image

import toy
from hpnet import Client
from hpnet.images.cost import Cost
from hpnet.inference.cores import usable_cores
from hpnet_service.classify import budget
from hpnet_service.classify.budget import MAX_PIXELS, Budget
from hpnet_service.errors import Overloaded
from reviewing import Reviewer
from serving import eventually, serve, spawn

CLOSE = {"connection": "close"}
linux = pytest.mark.skipif(sys.platform != "linux", reason="reads the memory from /proc")


@cache
def large(side, format="PNG"):
    """A few KB of file. It is transparent, and so white, which the toy bundle rejects."""
    buffer = io.BytesIO()
    if format == "PNG":
        Image.new("P", (side, side)).save(buffer, format, transparency=0)
    else:
        Image.new("RGBA", (side, side)).save(buffer, format, lossless=True, method=0)
    return buffer.getvalue()


def mebibytes(server, field):
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return int(status.split(f"{field}:")[1].split()[0]) / 1024


def batch(server, data, count):
    return server.http.post("/classify/batch", files=[("image", data)] * count)


@linux
def test_large_images_and_previews_keep_to_one_budget_and_give_it_back(tmp_path, bundle):
    allowed, slack = 128, 40
    with spawn(tmp_path, bundle, max_decode_mib=allowed) as server, ThreadPoolExecutor(8) as pool:
        server.classify(large(4500))
        preview = f"/review/{Reviewer(server).claim()['id']}/preview?size=64"
        server.classify(large(1500, "WEBP"))
        before = mebibytes(server, "VmRSS")
        shown = [pool.submit(server.admin.get, preview) for _ in range(3)]
        answers = pool.map(server.classify, [large(4500), large(3500, "WEBP")] * 2)
        assert [answer["status"] for answer in answers] == ["rejected"] * 4
        assert [each.result().status_code for each in shown] == [200] * 3
        assert mebibytes(server, "VmHWM") - before < allowed + slack
        assert mebibytes(server, "VmRSS") - before < slack


@linux
def test_json_of_many_values_is_refused_before_it_is_parsed(tmp_path, bundle):
    allowed = 150
    pixels = {"name": "image", "shape": [512, 512, 3], "datatype": "UINT8", "data": [0] * 786_432}
    bodies = [
        ("/v2/models/hpnet/infer", json.dumps({"inputs": [pixels]}), "encoded files"),
        ("/classify", json.dumps({f"k{i}": 0 for i in range(300_000)}), "more values"),
        ("/classify/batch", '{"images":[' + "0," * 10**7 + "0]}", "more values"),
        ("/classify/batch", '{"images":[' + '"a",' * 10**6 + '"a"]}', "more values"),
        ("/classify", '{"image":' + "[" * 10**6, "more values"),
        ("/classify", '{"image":"' + "ab " * 5 * 10**6 + '!"}', "not valid base64"),
    ]
    with spawn(tmp_path, bundle) as server:
        before = mebibytes(server, "VmRSS")
        for path, body, cause in bodies:
            response = server.http.post(path, content=body)
            assert (response.status_code, cause in response.text) == (422, True)
        assert mebibytes(server, "VmHWM") - before < allowed


def test_an_image_beyond_the_budget_is_refused_and_fails_no_other(tmp_path, bundle):
    with serve(tmp_path, bundle=bundle, max_decode_mib=64) as server:
        alone = server.http.post("/classify", content=large(4500))
        files = [("image", large(4500)), ("image", toy.image())]
        refused, ordinary = server.http.post("/classify/batch", files=files).json()["results"]
    assert (alone.status_code, refused["error"]["status"], ordinary["label"]) == (413, 413, "cat")
    assert "HPNET_MAX_DECODE_MIB" in alone.json()["detail"]


def test_too_much_work_in_one_request_is_refused(server):
    response = batch(server, large(4500), 256)
    assert response.status_code == 413
    assert "Send fewer" in response.json()["detail"]


def test_the_client_splits_a_batch_that_is_too_much_work(server, monkeypatch):
    monkeypatch.setattr(budget, "MAX_PIXELS", 2 * 2100**2)
    with Client(server.url) as client:
        answers = list(client.predict_many([large(2100)] * 3 + [toy.image()]))
    assert [answer.status for answer in answers] == ["rejected"] * 3 + ["accepted"]


def test_an_ordinary_client_does_not_wait_for_large_images(fresh, monkeypatch):
    started, finish, crop = [], threading.Event(), Image.Image.crop

    def slowly(image, box):
        if image.width == 2100:
            started.append(threading.get_ident())
            finish.wait(20)
        return crop(image, box)

    data = large(2100)
    monkeypatch.setattr(Image.Image, "crop", slowly)
    with ThreadPoolExecutor() as pool:
        heavy = pool.submit(batch, fresh, data, 2 * usable_cores())
        eventually(lambda: len(started) >= min(usable_cores(), 8))
        try:
            assert fresh.http.post("/classify", content=toy.image(), timeout=10).is_success
        finally:
            finish.set()
        assert heavy.result().status_code == 200


def test_a_preview_too_large_for_the_budget_is_made_smaller(tmp_path, bundle):
    with serve(tmp_path, bundle=bundle, max_decode_mib=64) as server:
        server.classify(large(2100))
        item = Reviewer(server).claim()["id"]
        shown = server.admin.get(f"/review/{item}/preview", params={"size": 4096})
    assert 1000 < Image.open(io.BytesIO(shown.content)).width < 2100


def order_of(claims, workers=1):
    """What has started while the first claim runs, and then the order of all."""
    held, started, finish = [0] * workers, [], threading.Event()

    async def run():
        budgets = [Budget(100, 3, held, index) for index in range(workers)]

        def work(name):
            started.append(name)
            finish.wait(20)

        tasks = []
        for index, (name, memory) in enumerate(claims.items()):
            claim = budgets[index % workers].run(Cost(memory, memory), lambda n=name: work(n))
            tasks.append(asyncio.create_task(claim))
            await asyncio.sleep(0.05)
        early = list(started)
        finish.set()
        await asyncio.gather(*tasks)
        assert held == [0] * workers
        return early, started

    return asyncio.run(run())


def test_workers_share_the_budget():
    assert order_of({"first": 60, "second": 60}, workers=2) == (["first"], ["first", "second"])


def test_small_work_overtakes_only_with_memory_that_the_next_in_line_leaves():
    early, _ = order_of({"running": 50, "next": 80, "small": 15, "another": 15})
    assert early == ["running", "small"]


def test_a_backlog_refuses_more_of_its_kind_but_not_small_work():
    async def run():
        full, heavy = Budget(100, 1, [0, 100], 0), Cost(50, MAX_PIXELS)
        tasks = [asyncio.create_task(full.run(heavy, bool)) for _ in range(2)]
        await asyncio.sleep(0)
        full.admit([Cost(1, 1000)])
        with pytest.raises(Overloaded):
            full.admit([heavy])
        for task in tasks:
            task.cancel()

    asyncio.run(run())


def test_several_workers_decode_large_images(tmp_path, bundle):
    def send(_):
        return server.http.post("/classify", content=large(3000), headers=CLOSE).status_code

    with spawn(tmp_path, bundle, workers=2, max_decode_mib=64) as server, ThreadPoolExecutor() as p:
        assert list(p.map(send, range(4))) == [200] * 4
