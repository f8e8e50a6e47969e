import os
import threading
from itertools import count, islice

import pytest

from hpnet.inference.cores import batched, parallel_map, usable_cores


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({}, 8),
        ({"cpu.max": "max 100000\n"}, 8),
        ({"cpu.max": "200000 100000\n"}, 2),
        ({"cpu.max": "250000 100000\n"}, 3),
        ({"cpu.max": "10000 100000\n"}, 1),
        ({"cpu.max": "6400000 100000\n"}, 8),
        ({"cpu/cpu.cfs_quota_us": "300000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 3),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, 8),
    ],
)
def test_a_container_quota_limits_the_cores(tmp_path, monkeypatch, files, cores):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(8)), raising=False)
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert usable_cores(tmp_path) == cores


def test_parallel_map_keeps_the_order_when_a_later_item_finishes_first():
    second_done = threading.Event()

    def work(item):
        if item == "first":
            assert second_done.wait(10)
        second_done.set()
        return item

    assert list(parallel_map(work, ["first", "second"], workers=2)) == ["first", "second"]


def test_parallel_map_reads_only_a_few_items_ahead():
    endless = count()
    assert list(islice(parallel_map(str, endless, workers=2), 3)) == ["0", "1", "2"]
    assert next(endless) < 10


def test_parallel_map_raises_what_the_function_raised():
    with pytest.raises(ZeroDivisionError):
        list(parallel_map(lambda n: 1 / n, [1, 0, 2]))


def test_the_last_batch_may_be_short():
    assert list(batched(range(5), 2)) == [[0, 1], [2, 3], [4]]
