import os
import random
from concurrent.futures import ThreadPoolExecutor

from hpnet.bundle.cache import Cache

MOST_BYTES = 1000


def test_the_file_that_went_unused_for_longest_makes_room(tmp_path):
    cache = Cache(tmp_path, MOST_BYTES)
    for name in ("used", "unused"):
        cache.put(name, bytes(400))
    for file in tmp_path.iterdir():
        os.utime(file, (0, 0))
    cache.get("used")
    cache.put("new", bytes(400))
    cache.put("too large", bytes(2 * MOST_BYTES))
    kept = [name for name in ("used", "unused", "new", "too large") if cache.get(name)]
    assert kept == ["used", "new"]


def test_no_name_leads_out_of_the_folder(tmp_path):
    cache = Cache(tmp_path / "cache/downloads", MOST_BYTES)
    for name in ("../x", str(tmp_path / "x"), "a/b", "\0"):
        cache.put(name, b"data")
        assert cache.get(name) == b"data"
    assert {file.parent for file in tmp_path.rglob("*") if file.is_file()} == {cache.folder}


def test_workers_that_share_it_read_no_half_file_and_stay_within_the_bound(tmp_path, caplog):
    def work(seed):
        draw, cache = random.Random(seed), Cache(tmp_path, MOST_BYTES)
        for number in draw.choices(range(1, 12), k=60):
            content = bytes([number]) * 40 * number
            assert cache.get(str(number)) in (None, content)
            cache.put(str(number), content)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    assert sum(file.stat().st_size for file in tmp_path.iterdir()) <= MOST_BYTES
    assert not caplog.messages
