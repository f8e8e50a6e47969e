"""What the user should hear about a data set before any time is spent on it."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from hpnet_training.datasets.samples import Sample, Skipped

FORMS = (
    "Give a folder with one folder for each class, a CSV of paths and labels, a Label Studio "
    "export, parquet or IDX files, or a zip or tar archive of any of these."
)
_NAMED = 10


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 'es' if noun.endswith('s') else 's'}"


def some(names: Sequence[str]) -> str:
    more = f" and {len(names) - _NAMED:,} more" if len(names) > _NAMED else ""
    return ", ".join(names[:_NAMED]) + more


def about_files(skipped: list[Skipped], conflicts: list[tuple[Sample, ...]]) -> Iterator[str]:
    for file in skipped[:_NAMED]:
        yield f"Left out {file.name}: {file.reason.rstrip('.')}."
    if len(skipped) > _NAMED:
        rest = [file.name for file in skipped[_NAMED:]]
        yield f"Left out {count(len(rest), 'more file')} that can't be used: {some(rest)}."
    for conflict in conflicts[:_NAMED]:
        names = [f"{sample.name} ({sample.label})" for sample in conflict]
        yield f"One picture has conflicting labels: {some(names)}. Remove the wrong copy."
    if len(conflicts) > _NAMED:
        yield f"The same goes for {count(len(conflicts) - _NAMED, 'more picture')}."


def about_classes(
    classes: Sequence[str], samples: list[Sample], splits: dict[str, list[Sample]]
) -> Iterator[str]:
    sizes = Counter(sample.label for sample in samples)
    if single := [name for name in classes if sizes[name] == 1]:
        yield (
            f"Only one image shows {some(single)}. A class needs at least 3 to be trained, "
            "validated and calibrated, and dozens to be learnt well."
        )
    for split, members in splits.items():
        present = {sample.label for sample in members}
        if members and (missing := [name for name in classes if name not in present]):
            effect = ", so the model can't learn to give that answer" if split == "training" else ""
            yield f"No {split} image shows {some(missing)}{effect}."
    spellings = defaultdict(list)
    for name in classes:
        spellings[" ".join(name.casefold().split())].append(repr(name))
    for names in spellings.values():
        if len(names) > 1:
            yield f"{' and '.join(names)} are separate classes. If they are one, spell them alike."


def about_repeats(repeats: int) -> list[str]:
    left_out = count(repeats, "image")
    note = f"Duplicates and groups count once in calibration, which leaves out {left_out}."
    return [note] if repeats else []
