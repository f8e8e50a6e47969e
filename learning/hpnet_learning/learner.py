"""The learner's loop, and running it beside a server."""

import logging
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

from hpnet.errors import TRAINING_MODULES, HpnetError, TrainingError, need_extra
from hpnet.inference.model import Model
from hpnet.schemas import PolicyEntry
from hpnet_learning import backlog
from hpnet_learning.candidate import Trainer
from hpnet_learning.erasures import Forgetting
from hpnet_learning.lease import Lease, Taken
from hpnet_learning.rounds import Rounds, Train
from hpnet_service.errors import DatabaseAway
from hpnet_service.learning.situation import Round, Situation
from hpnet_service.models.active import ActiveModel
from hpnet_service.models.catalogue import Catalogue
from hpnet_service.models.history import History
from hpnet_service.models.policies import certificates
from hpnet_service.settings import Settings
from hpnet_service.storage.database import Database
from hpnet_service.storage.queue import Queue
from hpnet_service.telemetry import logs
from hpnet_training.datasets.sources import list_images

_POLL_SECONDS, _RETRY_SECONDS = 1, 60
_NO_SERVER = "No server has used this database. Give a server's --data-dir or HPNET_DATABASE_URL."

log = logging.getLogger(__name__)


class Learner:
    def __init__(self, queue: Queue, train: Train | None = None) -> None:
        self._queue, self._catalogue = queue, Catalogue(queue.settings)
        self.lease = Lease(queue.database)
        self.forgetting = Forgetting(queue.database)
        self._rounds = Rounds(queue, self.lease, train or Trainer())
        self._history = History(queue.database)
        self._model: Model | None = None

    def step(self, eager: bool = False) -> Round | None:
        """A round if one is due. Then the served model answers what has waited for one.

        `eager` makes a round due with any new label, unless an admin has just chosen the model.
        """
        self.forgetting.catch_up()
        now, done = self.look(), None
        if now.overruled:
            done = self._rounds.note(now, "held")
        elif now.due or (eager and now.has_news):
            try:
                done = self._rounds.run(now, self._served(now.served).bundle.manifest.always_review)
            finally:
                self.forgetting.catch_up()
        while self._answer_backlog(self.look()):
            pass
        return done

    def look(self) -> Situation:
        served = self._history.latest()
        classes = self._served(served).bundle.manifest.classes
        return Situation.read(self._queue.database, served, classes)

    def _served(self, entry: PolicyEntry) -> Model:
        if self._model is None or self._model.bundle.id != entry.model:
            self._model = self._catalogue.load(self._catalogue.find(entry))
        return self._model

    def _answer_backlog(self, now: Situation) -> bool:
        if now.alarm or not now.certified or not (waiting := backlog.unjudged(self._queue)):
            return False
        self.lease.renew()
        model = self._served(now.served)
        entry = certificates.resolved(self._history, now.served, model)
        backlog.judge(self._queue, ActiveModel.of(entry, model), waiting)
        return True


def check(settings: Settings) -> None:
    """What would otherwise fail only after hundreds of labels."""
    need_extra("train", TRAINING_MODULES, "Learning", TrainingError)
    if settings.learn_from and not list_images(settings.learn_from, ()).entries:
        raise TrainingError(f"{settings.learn_from} has no labelled image to learn from.")


def once(settings: Settings) -> str:
    """Learn from the labels so far, and say where learning stands."""
    with closing(Database(settings)) as database, database.explained():
        database.migrate()
        if not History(database).entries(1):
            raise TrainingError(_NO_SERVER)
        learner = Learner(Queue(database, settings))
        with learner.lease.held():
            learner.step(eager=True)
        return learner.look().next_step


def forever(settings: Settings) -> None:
    """Until SIGTERM. It waits for its turn, for a server's first start and for a lost database."""
    logs.configure(settings.log_level)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    if sys.platform != "win32":
        os.nice(10)
    with closing(Database(settings)) as database:
        with database.explained():
            database.migrate()
            if not (settings.learn or History(database).entries(1)):
                log.warning(_NO_SERVER)
        learner = Learner(Queue(database, settings))
        while True:
            with suppress(HpnetError):  # one that waits for its turn may have had one before
                learner.forgetting.catch_up()
            with suppress(Taken, DatabaseAway), learner.lease.held():
                _work(learner)
            time.sleep(_POLL_SECONDS)


def _work(learner: Learner) -> None:
    while True:
        try:
            learner.step()
        except (Taken, DatabaseAway):
            raise
        except Exception as error:
            log.error("Learning failed: %s", error, exc_info=not isinstance(error, HpnetError))
            learner.lease.renew(fault=str(error) or repr(error))
            time.sleep(_RETRY_SECONDS)
        time.sleep(_POLL_SECONDS)


@contextmanager
def beside(settings: Settings) -> Iterator[None]:
    """A learner's process for the length of the block. It is started again if it dies."""
    stopped = threading.Event()

    def keep() -> None:
        while not stopped.wait(_POLL_SECONDS):
            process = multiprocessing.get_context("spawn").Process(target=_child, args=[settings])
            process.start()
            while process.is_alive() and not stopped.wait(0.2):
                pass
            process.terminate()
            process.join(3)
            process.kill()

    keeper = threading.Thread(target=keep, name="hpnet-learner", daemon=True)
    keeper.start()
    try:
        yield
    finally:
        stopped.set()
        keeper.join()


def _child(settings: Settings) -> None:
    def follow_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            signal.raise_signal(signal.SIGTERM)  # which gives up the lease
            time.sleep(3)
            os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the server gets that too, and ends this
    threading.Thread(target=follow_parent, daemon=True).start()
    forever(settings)
