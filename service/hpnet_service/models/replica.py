"""Changing what is served, and following the changes of other replicas."""

import logging
import math
import threading
import time
from functools import partial

from hpnet.errors import HpnetError, PolicyError
from hpnet.inference.model import Model
from hpnet.policy.intent import Intent
from hpnet.schemas import PolicyEntry
from hpnet_service.errors import StalePolicy
from hpnet_service.models.active import ActiveModel
from hpnet_service.models.catalogue import Catalogue
from hpnet_service.models.history import History
from hpnet_service.models.policies import certificates, changes
from hpnet_service.models.workers import Workers

_RETRY_SECONDS = 5
_HUNG_SECONDS = 3

log = logging.getLogger(__name__)


class Replica:
    """Requests read `active` and never wait. The methods block, so they run on threads."""

    def __init__(
        self, active: ActiveModel, history: History, catalogue: Catalogue, workers: Workers
    ) -> None:
        self.active, self.history, self.catalogue = active, history, catalogue
        self.database_up = True
        self._asked_at = math.inf
        self._workers = workers
        self._lock = threading.Lock()
        self._failed: PolicyEntry | None = None
        self._retry_at = 0.0

    @property
    def in_step(self) -> bool:
        """False while the latest model or policy is one that this replica can't serve."""
        return self._failed is None

    @property
    def database_answers(self) -> bool:
        """A frozen database raises no error: `follow` just never returns."""
        hung = time.monotonic() >= self._asked_at + _HUNG_SECONDS
        return self.database_up and not hung and self.history.database.health.sound

    def catch_up(self) -> None:
        """A worker that replaces another begins with what the server started with."""
        if entry := self._workers.recall():
            self._take_up(entry, self.active)
        self.follow()

    def follow(self) -> None:
        """Take up the latest entry. Whatever goes wrong, what is served goes on being served."""
        before, self._asked_at, entry = self.active, time.monotonic(), None
        try:
            entry = self.history.latest()
            self.history.database.check_room()
        except Exception as error:
            if self.database_up:
                cause = error.__cause__ or error
                log.error("The database is away; classification goes on: %s", cause)
            self.database_up = False
        else:
            if not self.database_up:
                log.info("The database is back.")
            self.database_up = True
        finally:
            self._asked_at = math.inf
        if entry:
            self._take_up(entry, before)

    def change(
        self,
        change: Intent,
        who: str,
        if_match: str | None,
        name: str | None = None,
        override: bool = False,
    ) -> ActiveModel:
        """With a `name`, serve that bundle. `override` drops the promises set on the server."""
        if name is None and change == Intent():
            raise PolicyError(
                "Give a threshold, a reject_rate, a promise such as target_error, or a budget."
            )
        swap = None if name is None else self.catalogue.load(self.catalogue.named(name))
        with self._lock:
            while True:  # again if another replica wrote in between
                latest = self.history.latest()
                _check_match(if_match, latest)
                model = swap or self._model_of(latest)
                resolve = partial(certificates.policy_for, self.history, model)
                policy, pin = changes.apply(self.history, model, change, resolve, override)
                active = ActiveModel(model, policy, latest.version + 1)
                bundle = self.catalogue.address(swap.bundle.path) if swap else latest.bundle
                entry = active.entry("model" if swap else "policy", who, bundle, pin)
                if self.history.append(entry):
                    break
            self._serve(active, entry)
        self._workers.wait_for(active.version)
        return active

    def _take_up(self, entry: PolicyEntry, before: ActiveModel) -> None:
        """`before` was served when the entry was read. If that has changed, the entry is stale."""
        with self._lock:
            if self.active is not before:
                return
            if before.matches(entry):
                self._failed = None
                return
            if entry == self._failed and time.monotonic() < self._retry_at:
                return
            try:
                model = self._model_of(entry)
                stored = certificates.resolved(self.history, entry, model)
                self._serve(ActiveModel.of(stored, model), stored)
            except Exception as error:
                self._failed = entry
                self._retry_at = time.monotonic() + _RETRY_SECONDS  # a bundle may yet arrive
                self._workers.report(entry.version)
                unforeseen = not isinstance(error, HpnetError)
                log.error("Can't take up version %d: %s", entry.version, error, exc_info=unforeseen)

    def _model_of(self, entry: PolicyEntry) -> Model:
        if entry.model == self.active.model.bundle.id:
            return self.active.model
        return self.catalogue.load(self.catalogue.find(entry))

    def _serve(self, active: ActiveModel, entry: PolicyEntry) -> None:
        self.active, self._failed = active, None
        self._workers.remember(entry)
        self._workers.report(active.version)
        facts = {"model": entry.model, "policy_version": entry.version, "who": entry.who}
        log.info("The threshold is now %g.", active.policy.threshold, extra={"facts": facts})


def _check_match(if_match: str | None, latest: PolicyEntry) -> None:
    if if_match is None:
        return
    # Compressing proxies weaken ETags, and shells eat their quotes.
    tags = {tag.strip().removeprefix("W/").strip('"') for tag in if_match.split(",")}
    if not tags & {"*", str(latest.version)}:
        raise StalePolicy(
            f"The policy is at version {latest.version}, set by {latest.who} at "
            f"{latest.at:%Y-%m-%d %H:%M:%S} UTC. Read it again, then decide."
        )
