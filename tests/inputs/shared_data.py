"""Real data sets, for the tests that can use them."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
DATA = Path(os.environ.get("HPNET_TEST_DATA", ROOT.parent / "shared" / "data"))


def shared(name):
    if not (DATA / name).exists():
        pytest.skip(f"needs the data set {name} under HPNET_TEST_DATA")
    return DATA / name
