"""From a task's annotations to a report for the queue."""

from collections.abc import Callable

from hpnet.policy.placeholders import NO_CLASS, UNKNOWN
from hpnet.policy.promises import class_name
from hpnet_cli.label_studio.form import PROPOSED
from hpnet_service.review.tools.documents import Given, Report, one_line
from hpnet_training.datasets.lists.formats.label_studio import Record, deciding, verdict

MARK = "hpnet"
"""In a task's `meta`, which annotators aren't shown. It holds the claim's id and lease."""
FIELDS = "id,meta,overlap,annotations,updated_at,result,was_cancelled,ground_truth,completed_by"
"""All that is read of a task and of its annotations. The image is left behind."""


def report_of(task: Record, question: str, name_of: Callable[[int], str]) -> Report | None:
    """None for a task that isn't ours.

    Each person's latest annotation is a vote. Once as many have voted as the project asks for, most
    votes win. A tie is reported as a skip, like a task that nobody could label.
    """
    if not (claim := (task.get("meta") or {}).get(MARK)):
        return None
    annotations = sorted(deciding(task["annotations"]), key=lambda each: each["updated_at"])
    latest = {each["completed_by"]: each for each in annotations}
    if len(latest) < task["overlap"] and not any(each["ground_truth"] for each in annotations):
        return Report(**claim, partial=bool(latest))
    votes = {person: _vote(each, question) for person, each in latest.items()}
    if (label := verdict(votes.values())) in ("", UNKNOWN):
        return Report(**claim, skipped_by=sorted(one_line(name_of(person)) for person in votes))
    agreed = [person for person, vote in votes.items() if vote == label]
    by = one_line(", ".join(map(name_of, agreed)))
    if label != NO_CLASS:
        return Report(**claim, given=Given(label=label, by=by))
    texts = [text for person in agreed for text in _values(latest[person], PROPOSED, "text")]
    proposed = one_line(texts[0]) if texts else None
    return Report(**claim, given=Given(none_of_these=True, proposed=proposed, by=by))


def _vote(annotation: Record, question: str) -> str:
    """Empty for a skip, and for anything but a single choice."""
    choices = [] if annotation["was_cancelled"] else _values(annotation, question, "choices")
    return class_name(choices[0]) if len(choices) == 1 else ""


def _values(annotation: Record, control: str, kind: str) -> list[str]:
    given = [each for each in annotation["result"] or () if each.get("from_name") == control]
    values = [each.get("value", {}).get(kind, []) for each in given]
    flat = [each for value in values for each in (value if isinstance(value, list) else [value])]
    return [each for each in flat if isinstance(each, str)]
