import random
import resource
import subprocess
import sys

import pytest

from hpnet_service.telemetry.output import Output

WRITER = """
import random, sys
from hpnet_service.telemetry.output import STDOUT, Output
letter, output = sys.argv[1].encode(), Output(STDOUT)
lengths = random.Random(letter).choices([1, 500, 4095, 4096, 70_000], [5, 50, 5, 5, 1], k=50)
for _ in range(20):
    list(output.write([letter * length + b"\\n" for length in lengths]))
"""


def test_lines_of_any_length_stay_whole_when_processes_share_standard_output():
    script = 'for letter in a b; do "$0" -c "$1" $letter & done; wait'
    command = ["sh", "-c", script, sys.executable, WRITER]
    lines = subprocess.run(command, capture_output=True, check=True).stdout.splitlines()
    assert len(lines) == 2 * 20 * 50
    assert {len(set(line)) for line in lines} == {1}


@pytest.mark.parametrize("seed", range(5))
def test_a_disk_that_fills_leaves_whole_lines_and_their_count(tmp_path, seed):
    path, chance = tmp_path / "log", random.Random(seed)
    earlier, room = 2**32, chance.randrange(200)  # so large that no other file meets the limit
    lines = [b"x" * chance.randrange(10, 50) + b"\n" for _ in range(20)]
    with path.open("wb") as file:
        file.seek(earlier - 1)
        file.write(b"\n")
    limits, counts = resource.getrlimit(resource.RLIMIT_FSIZE), []
    resource.setrlimit(resource.RLIMIT_FSIZE, (earlier + room, limits[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            counts.extend(Output(path).write(lines))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    with path.open("rb") as file:
        file.seek(earlier)
        assert file.readlines() == lines[: sum(counts)]
    assert len(b"".join(lines[: sum(counts) + 1])) > room


def test_half_a_line_from_a_crash_does_not_spoil_the_next(tmp_path):
    (path := tmp_path / "log").write_bytes(b"whole\nha")
    assert sum(Output(path).write([b"next\n"])) == 1
    assert path.read_bytes() == b"whole\nha\nnext\n"
