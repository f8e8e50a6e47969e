"""Two models side by side, on the same labelled images."""

import time
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from pydantic import BaseModel, Field
from scipy.special import bdtr

from hpnet.inference.cores import parallel_map
from hpnet.inference.model import Model
from hpnet.policy.resolving import Policy


class Example(NamedTuple):
    name: str
    label: str
    data: bytes


class _Said(NamedTuple):
    label: str
    answer: str | None
    seconds: float

    @property
    def accepted(self) -> bool:
        return self.answer is not None

    @property
    def wrong(self) -> bool:
        return self.answer not in (None, self.label)


class ClassCounts(BaseModel):
    images: int = Field(description="Those that truly are of the class.")
    accepted: int = Field(description="Of those, the accepted.")
    missed: int = Field(description="Of those, the ones accepted as another class.")


class Side(BaseModel):
    model: str = Field(description="The bundle's id.")
    coverage: float = Field(description="The share of images that it accepted.")
    error: float | None = Field(description="The share of those that is wrong.")
    milliseconds: float = Field(description="To decode and decide one image, on one thread.")
    classes: dict[str, ClassCounts] = Field(description="By true label.")


class PairedTest(BaseModel):
    """McNemar's exact test. Only the images on which the models differ say anything."""

    only_old: int = Field(description="The images of which it is true for the old model alone.")
    only_new: int = Field(description="And for the new one alone.")
    p_value: float = Field(description="How often chance gives so uneven a split. Two-sided.")


class Change(BaseModel):
    image: str = Field(description="Its name in the data set, or a draw's SHA-256.")
    label: str = Field(description="The true one.")
    old: str | None = Field(description="The old model's answer. Null for a rejection.")
    new: str | None = Field(description="The new model's.")


class Comparison(BaseModel):
    images: int = Field(description="How many both models decided.")
    old: Side = Field(description="The model that is to be replaced.")
    new: Side = Field(description="The one that is to replace it.")
    accepted: PairedTest = Field(description="Whether one accepts more images.")
    wrong: PairedTest = Field(description="Whether one gives more wrong answers.")
    changes: list[Change] = Field(description="Every image whose answer differs.")


def compare(
    old: tuple[Model, Policy],
    new: tuple[Model, Policy],
    examples: Iterable[Example],
    workers: int | None = None,
) -> Comparison:
    """The models take turns at each image, so that other work on the machine slows both alike."""

    def both(example: Example) -> tuple[str, _Said, _Said]:
        return example.name, _ask(*old, example), _ask(*new, example)

    rows = list(parallel_map(both, examples, workers))
    return Comparison(
        images=len(rows),
        old=_side(old[0], [row[1] for row in rows]),
        new=_side(new[0], [row[2] for row in rows]),
        accepted=_paired((a.accepted, b.accepted) for _, a, b in rows),
        wrong=_paired((a.wrong, b.wrong) for _, a, b in rows),
        changes=[
            Change(image=name, label=a.label, old=a.answer, new=b.answer)
            for name, a, b in rows
            if a.answer != b.answer
        ],
    )


def _ask(model: Model, policy: Policy, example: Example) -> _Said:
    start = time.perf_counter()
    [decision] = model.networks.decide([model.networks.decode(example.data)], policy)
    label = model.bundle.manifest.aliases.get(example.label, example.label)
    answer = None if decision.reason else decision.guesses[0].label
    return _Said(label, answer, time.perf_counter() - start)


def _side(model: Model, said: Sequence[_Said]) -> Side:
    images = Counter(each.label for each in said)
    accepted = Counter(each.label for each in said if each.accepted)
    missed = Counter(each.label for each in said if each.wrong)
    return Side(
        model=model.bundle.id,
        coverage=accepted.total() / (len(said) or 1),
        error=missed.total() / accepted.total() if accepted else None,
        milliseconds=1000 * sum(each.seconds for each in said) / (len(said) or 1),
        classes={
            name: ClassCounts(images=images[name], accepted=accepted[name], missed=missed[name])
            for name in sorted(images)
        },
    )


def _paired(pairs: Iterable[tuple[bool, bool]]) -> PairedTest:
    counts = Counter(pairs)
    old, new = counts[True, False], counts[False, True]
    chance = min(2 * float(bdtr(min(old, new), old + new, 0.5)), 1)
    return PairedTest(only_old=old, only_new=new, p_value=chance)
