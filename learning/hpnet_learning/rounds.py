"""A round of learning: train on the labels so far, test if that is worth it, and promote."""

import logging
import math
import secrets
import time
from collections.abc import Callable

from hpnet.bundle.files import check_free
from hpnet.bundle.locations import Location
from hpnet.inference.model import Model
from hpnet.inference.runtime import served_on
from hpnet.policy.intent import Intent
from hpnet_learning import attempts, erasures
from hpnet_learning.attempts import Attempt
from hpnet_learning.candidate import Candidate
from hpnet_learning.lease import Lease
from hpnet_learning.splits import split
from hpnet_service.audits import draws, verdicts
from hpnet_service.learning.situation import LEARNER, Outcome, Round, Situation
from hpnet_service.models.active import ActiveModel
from hpnet_service.models.history import History
from hpnet_service.models.policies import pins
from hpnet_service.storage.queue import Queue
from hpnet_service.storage.tables import rounds
from hpnet_training.bundling.writing import write_bundle
from hpnet_training.datasets import Dataset
from hpnet_training.networks import cache

Train = Callable[[Dataset, Intent, tuple[str, ...], str], Candidate]

LEAST_STEP = 20
"""New labels before the next round."""
_SOON, _LATER = 0.15, 0.2
"""How much the labels grow before the next round, until a model answers and from then on."""
_AFTER_FAILURE = 0.3
"""Much the same draws would fail the next model too, and use up its confidence."""
_LEAST_FAIR, _LEAST_HELD_OUT = 30, 5
"""Images that can be cross-validated, and of those, the ones that no network learns."""

log = logging.getLogger(__name__)


class Rounds:
    def __init__(self, queue: Queue, lease: Lease, train: Train) -> None:
        self._queue, self._settings, self._lease, self._train = queue, queue.settings, lease, train

    def run(self, now: Situation, always_review: tuple[str, ...]) -> Round:
        settings, intent, database = self._settings, now.served.intent, self._queue.database
        labels, number = draws.labels(database, now.after, intent, now.afresh), now.tests + 1
        self._lease.renew()
        fewest = attempts.fewest_draws(intent, number)
        have = sum(image.calibrates for image in labels.drawn)
        if (owed := erasures.draws_owed(labels.erased, intent)) > max(have, fewest):
            erasures.draw_afresh(self._queue)
            return self.note(now, "too_few", missing=fewest)
        if have < (fewest := fewest + owed):
            return self.note(now, "too_few", missing=fewest - have)
        dataset = split(database, labels, now.classes, None if now.afresh else settings.learn_from)
        if (have := len(dataset.calibration)) < fewest:  # duplicates count once
            return self.note(now, "too_few", missing=fewest - have)
        if not _can_train(dataset):
            return self.note(now, "too_few")

        path = settings.models_dir / f"learned-{len(now.rounds) + 1}-{secrets.token_hex(2)}"
        check_free(path)
        candidate = self._train(dataset, intent, always_review, settings.device)
        cache.prune()
        precision = served_on(candidate.device, list(candidate.validation))[0]
        attempt = Attempt(
            number=number,
            intent=intent,
            classes=candidate.classes,
            costs=candidate.costs,
            validation=candidate.validation[precision],
            to_beat=now.to_beat,
        )
        if (missing := attempt.draws_missing(have)) != 0:
            return self.note(now, "unpromising", missing=missing)

        manifest, graphs, recorded = candidate.export()
        # The confidence is spent before the outcome is known, so that no crash can win it back.
        self.note(now, "testing")
        erased = draws.labels(database, now.after, intent).erased  # also during this round
        calibration = erasures.as_errors(recorded, erased, attempt.classes)
        if (policy := attempt.test(calibration[precision])) is None:
            return self.note(now, "failed")
        evidence = {p: attempt.evidence(candidate.validation[p], c) for p, c in calibration.items()}
        terms = {"delta": attempts.delta_of(number), "rehearsal": attempt.rehearsal}
        manifest = manifest.model_copy(update=terms)
        write_bundle(path, manifest, graphs, evidence, dataset.provenance, candidate.device)
        promoted = settings.promote and self._promote(now, path)
        outcome: Outcome = "promoted" if promoted else "certified"
        return self.note(now, outcome, bundle=path.name, coverage=1 - policy.expected_reject_rate)

    def note(
        self,
        now: Situation,
        outcome: Outcome,
        *,
        missing: int | None = None,
        bundle: str | None = None,
        coverage: float | None = None,
    ) -> Round:
        """Store the round. `missing` counts calibration draws."""
        needed = None if missing is None else math.ceil(missing / now.draws_per_label)
        growth = _LATER if now.to_beat or bundle else _SOON
        step = now.recent * (_AFTER_FAILURE if outcome == "failed" else growth)
        if outcome == "too_few" and missing:  # no model could pass any sooner
            step = missing / draws.CALIBRATING_EARLY
        done = Round(
            number=len(now.rounds) + 1,
            at=now.at,
            seconds=time.time() - now.at,
            outcome=outcome,
            version=now.served.version + (outcome == "promoted"),
            draws_after=now.after,
            intent=now.served.intent,
            classes=now.classes,
            labels=now.labels,
            due=now.labels + max(math.ceil(step), LEAST_STEP),
            needed=needed,
            bundle=bundle,
            coverage=coverage,
        )
        with self._lease.writing(fault=None) as connection:
            connection.execute(rounds.delete().where(rounds.c.number == done.number))
            connection.execute(rounds.insert(), done.model_dump(mode="json"))
        log.info("Round %d, at %d labels: %s", done.number, done.labels, done.about)
        return done

    def _promote(self, now: Situation, path: Location) -> bool:
        """False if an admin has changed anything, or the alarm has fired, since the round began."""
        history, served = History(self._queue.database), now.served
        model = Model.load(path, self._settings.device)
        active = ActiveModel(model, model.resolve(served.intent), served.version + 1)
        pin = pins.portable(pins.pinned(history.entries(model=served.model)))
        self._lease.renew()
        if Situation.read(self._queue.database, served, now.classes).after != now.after:
            return False
        promoted = history.append(active.entry("model", LEARNER, path.name, pin))
        if promoted and now.alarm:
            verdicts.acknowledge(self._queue, LEARNER)
        return promoted


def _can_train(dataset: Dataset) -> bool:
    held_out, classes = len(dataset.validation), {sample.label for sample in dataset.train}
    fair = held_out + int((~dataset.reviewed).sum())
    return len(classes) > 1 and fair >= _LEAST_FAIR and held_out >= _LEAST_HELD_OUT
