import os

import pytest

from seaweed import bucket as bucket
from seaweed import early_seaweed as early_seaweed

# Before torch loads. Its threads otherwise spin against the servers that tests run beside them.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    os.environ["HPNET_CACHE_DIR"] = str(tmp_path_factory.mktemp("cache"))
