from contextlib import ExitStack

import pytest

import toy
from hpnet.inference.model import Model
from postgres import database_url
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


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request):
    """The URL of an empty database of each kind."""
    return database_url(request.param)


@pytest.fixture
def start(tmp_path, bundle, database):
    """Starts servers on that database, with no audits unless a test asks for them."""
    defaults = {"bundle": bundle, "database_url": database, "audit_rate": 0}
    with ExitStack() as stack:
        yield lambda **fields: stack.enter_context(serve(tmp_path, **defaults | fields))


@pytest.fixture
def other_resolver(monkeypatch):
    """Once called, derived thresholds are half what they were, as another release's might be."""
    resolve = Model.resolve

    def halved(model, intent):
        policy = resolve(model, intent)
        if intent.threshold is not None:
            return policy
        return policy.model_copy(update={"threshold": policy.threshold / 2})

    return lambda: monkeypatch.setattr(Model, "resolve", halved)
