"""What erased images mean for the learner: features to forget, and draws that count as errors."""

import logging
import math
from collections.abc import Mapping, Sequence

import numpy as np
import sqlalchemy as sa

from hpnet.bundle.manifest import Precision
from hpnet.policy.intent import Intent
from hpnet.policy.records import UNLABELLED, Records
from hpnet_service.audits.draws import Labelled
from hpnet_service.storage.database import Database
from hpnet_service.storage.queue import STORED, Queue, read_totals
from hpnet_service.storage.tables import audits, items
from hpnet_training.networks import cache

_GONE = sa.select(items.c.digest).where(~STORED)

log = logging.getLogger(__name__)


class Forgetting:
    """The database says what is gone, so a learner that was down or is far away catches up."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._reached: int | None = None

    def catch_up(self) -> None:
        """Not during a round, which could cache an erased image's features afterwards."""
        with self._database.read() as connection:
            if (erasures := read_totals(connection).erasures) == self._reached:
                return
            gone = connection.scalars(_GONE).all()
        cache.forget(gone)
        self._reached = erasures


def draws_owed(erased: Sequence[Labelled], intent: Intent) -> int:
    """The right answers that it takes to bring these errors down to the strictest promise."""
    return math.ceil(len(erased) / min(promise.rate for promise in intent.promises))


def draw_afresh(queue: Queue) -> None:
    """Let only later draws certify. No erasure so far can have depended on those."""
    with queue.locked() as transaction:
        last = transaction.connection.scalar(sa.select(sa.func.max(audits.c.serial)))
        transaction.totals.draws_after = last or 0
    log.warning("So many draws were erased that only new ones can certify a model.")


def as_errors(
    records: Mapping[Precision, Records], erased: Sequence[Labelled], classes: Sequence[str]
) -> dict[Precision, Records]:
    index = {name: number for number, name in enumerate(classes)}
    labels = np.array([index.get(each.among(classes), UNLABELLED) for each in erased], np.int64)
    return {precision: each.with_erased(labels) for precision, each in records.items()}
