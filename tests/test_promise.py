"""The promise through a whole round: serve, review, export, retrain and certify.

The server, the queue, the export, the split and the certificate are real. Only the retrained
networks are made up, so that their true error is known and each round can be tried with many.
"""

import io
from collections import Counter
from dataclasses import dataclass

import numpy as np
from PIL import Image

import toy
from hpnet.errors import Uncertifiable
from hpnet.policy import resolving
from hpnet.policy.intent import Intent
from hpnet.policy.records import Evidence, Records
from hpnet_service.review import leases
from hpnet_service.review.documents import LeasedChoice
from hpnet_service.review.export import export
from hpnet_training import datasets
from hpnet_training.bundling.records import labels_of
from reviewing import classify_all, stored
from serving import eventually, serve

TARGET, ROUNDS, MODELS = 0.05, 2, 100
OWN_IMAGES, AUDITS = 1500, 700

# The first model rejects the hard images. It accepts the ambiguous ones, and reviewers skip those.
EASY, HARD, AMBIGUOUS = range(3)
SHARES = np.array([0.7, 0.22, 0.08])
# A retrained model scores each kind evenly from its least hardness to 1, and errs more as it rises.
LEAST_HARDNESS = np.array([0, 0, 0.5])
ERROR_AT_ZERO, ERROR_SLOPE = np.array([0, 0, 0.9]), np.array([0.01, 0.45, 0])


@dataclass(frozen=True)
class Photo:
    kind: int
    label: str


def true_error(threshold):
    top = np.maximum(threshold, LEAST_HARDNESS)
    accepted = SHARES * (top - LEAST_HARDNESS) / (1 - LEAST_HARDNESS)
    return np.average(ERROR_AT_ZERO + ERROR_SLOPE * (top + LEAST_HARDNESS) / 2, weights=accepted)


def photos(count, random):
    """Distinct files, by their bytes."""
    made = {}
    for kind in random.choice(len(SHARES), count, p=SHARES):
        pixels, buffer = random.integers(0, 60, (8, 8, 3), np.uint8), io.BytesIO()
        pixels[..., 0] += np.uint8(190 * (kind == HARD))
        Image.fromarray(pixels).save(buffer, "PNG")
        made[buffer.getvalue()] = Photo(kind, toy.CLASSES[random.integers(len(toy.CLASSES))])
    return made


def review(queue, sent):
    while claim := leases.claim(queue, "ana"):
        photo = sent[int(claim.reference)]
        if photo.kind == AMBIGUOUS:
            leases.skip(queue, claim.id, "ana", claim.lease)
        else:
            leases.label(queue, claim.id, "ana", LeasedChoice(lease=claim.lease, label=photo.label))


def one_round(folder, bundle, random):
    """The kinds and labels of the images that then validate, calibrate and were audited."""
    own, fresh = photos(OWN_IMAGES, random), photos(AUDITS, random)
    for index, (data, photo) in enumerate(own.items()):
        (folder / "own" / photo.label).mkdir(parents=True, exist_ok=True)
        (folder / "own" / photo.label / f"{index}.png").write_bytes(data)
    first = datasets.load(folder / "own", promises=Intent(target_error=TARGET).promises)

    # The worst case: the calibration images come again as traffic, so the hard ones are reviewed.
    again = [sample.read() for sample in first.calibration]
    known = own | fresh
    for images, rate in ((again, 0), (list(fresh), 1)):
        settings = {"audit_rate": rate, "audit_daily_limit": 10**6, "review_wait_seconds": 60}
        with serve(folder, bundle=bundle, **settings) as server, stored(folder) as queue:
            classify_all(server, images)
            eventually(lambda: server.metric("hpnet_audits_total") == rate * len(images))  # noqa: B023
            review(queue, [known[data] for data in images])
    with stored(folder) as queue:
        export(queue, folder / "export")

    second = datasets.load(
        folder / "own",
        promises=Intent(target_error=TARGET).promises,
        reviewed=[folder / "export"],
        previous=first.provenance,
    )
    audited = datasets.held_out(folder / "export/audits", second.provenance, "calibrate")
    return [
        (np.array([known[s.read()].kind for s in samples]), labels_of(samples, toy.CLASSES))
        for samples in (second.validation, second.calibration, audited.samples)
    ]


def retrained(kinds, labels, random):
    """What a new model says of these images. No answer matches a label that is no class."""
    hardness = random.uniform(LEAST_HARDNESS[kinds], 1).astype(np.float32)
    wrong = random.random(len(kinds)) < ERROR_AT_ZERO[kinds] + ERROR_SLOPE[kinds] * hardness
    answers, column = ((labels + wrong) % len(toy.CLASSES))[:, None], hardness[:, None]
    return Records(
        labels=labels,
        gate=hardness,
        unfamiliar=np.zeros(len(kinds), bool),
        shortfall=np.zeros_like(column),
        answers=answers,
        confidence=1 - column,
        hardness=column,
        own_answers=answers,
        own_confidence=1 - column,
    )


def outcome(validation, calibration):
    try:
        served = resolving.resolve(
            Intent(target_error=TARGET), Evidence(validation, calibration), [1]
        )
    except Uncertifiable:
        return "refused"
    return "broken" if true_error(served.threshold) > TARGET else "kept"


def test_after_a_round_of_review_the_true_error_passes_the_target_in_at_most_5_percent(tmp_path):
    random, bundle = np.random.default_rng(0), toy.write_bundle(tmp_path / "first")
    outcomes = {"retrained": Counter(), "audits added": Counter(), "audits alone": Counter()}
    for number in range(ROUNDS):
        splits = one_round(tmp_path / str(number), bundle, random)
        for _ in range(MODELS):
            validation, own, audits = (retrained(*split, random) for split in splits)
            outcomes["retrained"][outcome(validation, own)] += 1
            outcomes["audits added"][outcome(validation, Records.join([own, audits]))] += 1
            outcomes["audits alone"][outcome(validation, audits)] += 1
    print(outcomes)
    for way, runs in outcomes.items():
        assert runs["broken"] <= 0.05 * runs.total(), (way, runs)
        assert runs["kept"] >= 0.25 * runs.total(), (way, runs)  # refusing always is no way out
