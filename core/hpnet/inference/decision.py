"""From what the networks say about an image to its hardness and its answer."""

import ssl
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hpnet.answers import Answer, Guess, Reason
from hpnet.arrays import Bools, Floats, Ints
from hpnet.inference.runtime import Tensors
from hpnet.policy.records import Records
from hpnet.policy.resolving import Policy


@dataclass(frozen=True, slots=True)
class Decision:
    hardness: float
    reason: Reason | None
    """None for an accepted image."""
    route: str | None
    """The classifier that ran, if one did."""
    guesses: list[Guess]
    """The likeliest classes. For a rejected image they are only hints for a reviewer."""

    def answer(self, model: str, policy: Policy, policy_version: int = 0) -> Answer:
        accepted = self.reason is None
        # Before a classifier has answered, only the most lenient threshold can reject.
        threshold = policy.threshold_for(self.guesses[0].label) if self.route else policy.threshold
        return Answer(
            id=ssl.RAND_bytes(16).hex(),  # os.urandom would give up the GIL
            status="accepted" if accepted else "rejected",
            label=self.guesses[0].label if accepted else None,
            confidence=self.guesses[0].confidence if accepted else None,
            top=self.guesses if accepted else [],
            hardness=self.hardness,
            threshold=threshold,
            reason=self.reason,
            route=self.route if accepted else None,
            review=None if accepted else "not_queued",
            model=model,
            policy_version=policy_version,
        )


def _closed(hardness: Floats, sound: Bools) -> Floats:
    """Fail closed: hardness 1 wherever the score or what it rests on is not a number."""
    return np.where(sound & np.isfinite(hardness), hardness.clip(0, 1), np.float32(1))


def finite(probabilities: Floats) -> Floats:
    return np.where(np.isfinite(probabilities), probabilities, np.float32(0))


def first_look(seen: Tensors) -> tuple[Floats, Bools, Floats]:
    """The hardness, unfamiliarity and chooser's scores in the HP-Net's outputs."""
    count = len(seen["hardness"])
    unfamiliar = seen["unfamiliar"] if "unfamiliar" in seen else np.zeros(count, bool)
    shortfall = seen["shortfall"] if "shortfall" in seen else np.zeros((count, 1), np.float32)
    sound = ~unfamiliar & np.isfinite(shortfall).all(axis=1)
    return _closed(seen["hardness"], sound), unfamiliar, shortfall


def second_look(gate: Floats, said: Tensors, always_review: Bools) -> tuple[Ints, Floats]:
    """A route's answers and final hardness, which it can only raise."""
    probabilities = said["probabilities"]
    answers = finite(probabilities).argmax(axis=1)
    sound = np.isfinite(probabilities).all(axis=1) & ~always_review[answers]
    return answers, np.maximum(gate, _closed(said.get("hardness", gate), sound))


def record(labels: Ints, seen: Tensors, routes: Sequence[Tensors], always_review: Bools) -> Records:
    """The records of some images, from the outputs of the HP-Net and of every route."""
    gate, unfamiliar, shortfall = first_look(seen)
    answers, hardness = zip(
        *(second_look(gate, said, always_review) for said in routes), strict=True
    )
    if any("shortfall" in said for said in routes):
        onward = (finite(said.get("shortfall", np.zeros_like(shortfall))) for said in routes)
        shortfall = np.stack([shortfall, *onward], axis=1)
    blended = [finite(said["probabilities"]) for said in routes]
    own = [finite(said.get("unblended", said["probabilities"])) for said in routes]
    return Records(
        labels=labels,
        gate=gate,
        unfamiliar=unfamiliar,
        shortfall=shortfall,
        answers=np.stack(answers, axis=1),
        confidence=np.stack([each.max(axis=1) for each in blended], axis=1),
        hardness=np.stack(hardness, axis=1),
        own_answers=np.stack([each.argmax(axis=1) for each in own], axis=1),
        own_confidence=np.stack([each.max(axis=1) for each in own], axis=1),
    )
