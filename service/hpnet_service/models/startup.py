"""What a server serves when it starts. Without --override, it never loosens what an admin set."""

import logging
import socket
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import cache, partial
from itertools import takewhile

from hpnet.bundle.files import Bundle
from hpnet.bundle.locations import Location
from hpnet.errors import PolicyError, Uncertifiable
from hpnet.inference.model import Model
from hpnet.policy.intent import Intent
from hpnet.schemas import PolicyEntry
from hpnet_service.models import untrained
from hpnet_service.models.active import ActiveModel
from hpnet_service.models.catalogue import STARTER, Catalogue, bundle_at, starter
from hpnet_service.models.history import History
from hpnet_service.models.policies import certificates, pins
from hpnet_service.settings import Settings
from hpnet_service.storage.database import Database
from hpnet_service.storage.token import admin_token

_MODEL_KEPT = "An admin swapped the model to %s, and it stays. To serve %s, add --override."
_POLICY_KEPT = "Because of an admin's change, the policy stays at %s. For %s, add --override."
_THRESHOLD_LEFT = (
    "An admin set a threshold of %g for the last model. A threshold belongs to its model, so %s "
    "has %s."
)

log = logging.getLogger(__name__)


def start(settings: Settings) -> ActiveModel:
    """Migrate the database, weigh the arguments against it, and load the model."""
    admin_token(settings)
    catalogue = Catalogue(settings)
    load = cache(catalogue.load)
    with closing(Database(settings)) as database, database.explained():
        database.migrate()
        while not (active := _settle(settings, History(database), catalogue, load)):
            pass
        return active


def resume(settings: Settings, entry: PolicyEntry | None) -> ActiveModel:
    """Load what is active, for a worker of a server that has already started."""
    catalogue = Catalogue(settings)
    with closing(Database(settings)) as database:
        history = History(database)
        entry = entry or history.latest()
        model = catalogue.load(catalogue.find(entry))
        return ActiveModel.of(certificates.resolved(history, entry, model), model)


def _settle(
    settings: Settings, history: History, catalogue: Catalogue, load: Callable[[Bundle], Model]
) -> ActiveModel | None:
    """None if another replica wrote in between."""
    starts, entries, change = history.starts(), history.entries(), settings.change
    latest = entries[0] if entries else None

    # The model: the one named, unless an admin swapped it out after an earlier start named it.
    path = untrained.address(settings.classes.split(",")) if settings.classes else settings.bundle
    if path is None and (latest is None or latest.bundle == STARTER):
        path = starter()
    bundle = bundle_at(path) if path else None
    named = bundle.id if bundle else starts[0][0] if starts else ""
    earlier = [given for model, given in starts if model == named and not settings.override]
    if latest and latest.model != named and _fell_back(entries):
        earlier = []  # those arguments never took effect on the named model
    swapped = bool(earlier) and _swapped_in(entries) not in (None, named)
    if bundle is None or swapped:
        bundle = catalogue.find(entries[0])
    model, address = load(bundle), catalogue.address(bundle.path)

    # The policy: the model's last, changed by the arguments that are new, within what is pinned.
    own = [entry for entry in entries if entry.model == model.bundle.id]
    present = own[0].intent if own else model.bundle.manifest.policy
    pin, inherited = pins.pinned(own), Intent()
    if settings.override:
        pin = pin.without(change)
    elif latest and latest.model != model.bundle.id:
        inherited = pins.pinned([entry for entry in entries if entry.model == latest.model])
        pin = pin.updated(pins.portable(inherited))
    # Replicas may have different arguments, and an admin who came later overruled them all.
    overruled = swapped or (pin.goals and pins.goal(pin).parts.items() <= present.parts.items())
    news = _news(change, earlier if overruled else earlier[:1])
    if swapped and settings.bundle:
        news = pins.portable(news)
    resolve = cache(partial(certificates.policy_for, history, model))
    try:
        intent = pins.enforced(pin, present.updated(news), present, resolve)
        policy = resolve(intent)
    except PolicyError as error:
        if not (isinstance(error, Uncertifiable) and (settings.learn or settings.classes)):
            raise _refusal(error, bundle.path, pin) from None
        log.warning("%s People answer every image until a better model has been learnt.", error)
        manifest = model.bundle.manifest
        model = load(bundle_at(untrained.address(manifest.classes, manifest.always_review)))
        policy, address = model.resolve(intent), str(model.bundle.path)
    if (settings.learn or settings.classes) and not (intent.promises or pin.goals):
        raise PolicyError("Learning needs a promise to certify, such as --target-error 5%.")
    active = ActiveModel(model, policy, latest.version + 1 if latest else 1)

    # The record: a new entry only if something has changed.
    entry = None
    moved = settings.override and latest and latest.bundle != address
    if latest and not moved and (latest.model, latest.intent) == (model.bundle.id, intent):
        active = ActiveModel.of(certificates.resolved(history, latest, model), model)
    else:
        entry = active.entry("start", socket.gethostname(), address, pin)
    if not history.append(entry, None if (named, change) in starts[:1] else (named, change)):
        return None
    if swapped and settings.bundle:
        log.warning(_MODEL_KEPT, address, settings.bundle)
    if (wanted := present.updated(change)) != intent:
        log.warning(_POLICY_KEPT, pins.words(intent), pins.words(wanted))
    if inherited.threshold is not None:
        log.warning(_THRESHOLD_LEFT, inherited.threshold, address, pins.words(intent))
    return active


def _swapped_in(entries: Sequence[PolicyEntry]) -> str | None:
    """The active model, if an admin's swap brought it in and not a start."""
    since = list(takewhile(lambda entry: entry.model == entries[0].model, entries))
    return since[-1].model if since and since[-1].action == "model" else None


def _fell_back(entries: Sequence[PolicyEntry]) -> bool:
    """Whether a start has left every image to people."""
    return untrained.is_address(entries[0].bundle) and _swapped_in(entries) is None


def _news(change: Intent, earlier: Sequence[Intent]) -> Intent:
    """The arguments that none of these starts had."""
    had = {part for each in earlier for part in each.parts.items()}
    return Intent.of(dict(change.parts.items() - had))


def _refusal(error: PolicyError, bundle: Location, pin: Intent) -> PolicyError:
    message = str(error)
    if pin != Intent():
        message += f" An admin set {pins.words(pin)}, which only --override loosens."
    if not isinstance(error, Uncertifiable):
        return PolicyError(message)
    way_out = Uncertifiable(message, error.reachable).with_way_out(bundle)
    return Uncertifiable(f"{way_out} --override", error.reachable) if pin.goals else way_out
