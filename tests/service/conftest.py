import pytest

import toy
from serving import serve


@pytest.fixture(scope="session")
def bundle(tmp_path_factory):
    return toy.write_bundle(tmp_path_factory.mktemp("bundles") / "toy")


@pytest.fixture(scope="module")
def server(tmp_path_factory, bundle):
    """Shared by a module's tests, which leave its policy alone."""
    with serve(tmp_path_factory.mktemp("server"), bundle=bundle) as running:
        yield running


@pytest.fixture
def fresh(tmp_path, bundle):
    with serve(tmp_path, bundle=bundle) as running:
        yield running
