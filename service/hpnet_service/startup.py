"""What a server serves when it starts. A restart never undoes an admin's change."""

import logging
import socket
from contextlib import closing
from functools import cache

from hpnet.bundle import Bundle
from hpnet.errors import Uncertifiable
from hpnet.intent import GOALS, Change, Intent
from hpnet.model import Model
from hpnet.policy import Policy
from hpnet.wire import PolicyEntry
from hpnet_service.auth import admin_token
from hpnet_service.database import Database
from hpnet_service.ledger import Ledger, Start
from hpnet_service.serving import Serving
from hpnet_service.settings import Settings
from hpnet_service.shelf import STARTER, Shelf, starter

log = logging.getLogger(__name__)


def start(settings: Settings) -> Serving:
    """Migrate the database, weigh the arguments against it, and load the model."""
    admin_token(settings)
    with closing(Database(settings)) as database, database.explained():
        database.migrate()
        return _settle(settings, Ledger(database))


def resume(settings: Settings, active: PolicyEntry | None) -> Serving:
    """Load what is active, for a worker of a server that has already started."""
    shelf = Shelf(settings)
    if active is None:
        with closing(Database(settings)) as database:
            active = Ledger(database).latest()
    assert active is not None
    model = shelf.load(shelf.find(active))
    return Serving(model, model.resolve(active.intent), active.version)


def _settle(settings: Settings, ledger: Ledger) -> Serving:
    shelf, change = Shelf(settings), settings.change
    load = cache(shelf.load)
    while True:  # again if another replica wrote in between
        last, active = ledger.last_start(), ledger.latest()
        path = settings.bundle
        if path is None and (active is None or active.bundle == STARTER):
            path = starter()
        asked = Start(Bundle.open(path).id if path else last.model if last else "", change)
        earlier = None if settings.override else ledger.last_start(asked.model)
        repeated = earlier is not None and last is not None and last.model == asked.model
        if active and (path is None or (repeated and active.model != asked.model)):
            path = shelf.find(active)
        assert path is not None
        model = load(path)

        stored = ledger.latest(model.bundle.id)
        intent = stored.intent if stored else model.bundle.manifest.policy
        news = _news(change, earlier.change) if earlier else change
        if swapped := bool(settings.bundle) and asked.model != model.bundle.id:
            news = news.model_copy(update={"threshold": None})  # it is on the other model's scale
        intent = intent.updated(news)
        policy, address = _resolve(model, intent), shelf.address(path)
        version, entry = active.version if active else 0, None
        moved = settings.override and active and active.bundle != address
        if moved or not active or (active.model, active.intent) != (model.bundle.id, intent):
            version += 1
            entry = Serving(model, policy, version).entry("start", socket.gethostname(), address)
        if ledger.append(entry, None if asked == last else asked):
            if swapped or intent.updated(change) != intent:
                log.warning(
                    "An admin changed the model or policy after the last start with these "
                    "arguments, and that change stays. Add --override to undo it."
                )
            return Serving(model, policy, version)


def _news(change: Change, earlier: Change) -> Change:
    """The arguments that differ from last time."""
    names = (*GOALS, "budget")
    return Change(**{n: v for n in names if (v := getattr(change, n)) != getattr(earlier, n)})


def _resolve(model: Model, intent: Intent) -> Policy:
    try:
        return model.resolve(intent)
    except Uncertifiable as error:
        raise error.with_way_out(model.bundle.path) from None
