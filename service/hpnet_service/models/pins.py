"""What admins have set stays pinned from entry to entry. A start may tighten it, never loosen."""

from collections.abc import Callable, Sequence

from hpnet.policy.intent import GOALS, Intent
from hpnet.policy.resolving import Policy, percent
from hpnet.schemas import PolicyEntry


def pinned(entries: Sequence[PolicyEntry]) -> Intent:
    """What admins have set for a model, from that model's entries, newest first."""
    if entries and entries[0].pinned is not None:
        return entries[0].pinned
    # Revision 0002 doesn't say which parts an admin gave. A budget of 1 is the default.
    theirs = next((entry.intent for entry in entries if entry.action != "start"), None)
    if theirs is None:
        return Intent()
    present = entries[0].intent
    kept = dict((_parts(theirs).items() & _parts(present).items()) - {("budget", 1)})
    if theirs.target_error and present.target_error and present.target_error < theirs.target_error:
        kept["target_error"] = theirs.target_error
    return Intent(**kept)


def released(pin: Intent, change: Intent) -> Intent:
    """The pin without the goal or budget that the change replaces."""
    replaced = {*(GOALS if change.goals else ()), *_parts(change)}
    return Intent(**pin.model_dump(exclude=replaced))


def portable(change: Intent) -> Intent:
    """What holds for another model too. A threshold is on its own model's scale."""
    return change.model_copy(update={"threshold": None})


def goal(change: Intent) -> Intent:
    return Intent(**change.model_dump(include=set(GOALS)))


def enforced(
    pin: Intent, wanted: Intent, present: Intent, resolve: Callable[[Intent], Policy]
) -> Intent:
    """The wanted intent, unless it loosens the pin; then the present goal, or else the pin's.

    A pinned budget always stays: a higher one costs more, and a lower one errs or rejects more.
    """
    wanted = wanted.updated(Intent(budget=pin.budget))
    if not pin.goals:
        return wanted
    limit = wanted.updated(pin)
    for intent in (wanted, wanted.updated(goal(present))):
        if pin.target_error is None:
            if resolve(intent).threshold <= resolve(limit).threshold:
                return intent
        # A threshold or a reject rate, however strict, gives up the certificate.
        elif intent.target_error is not None and intent.target_error <= pin.target_error:
            return intent
    return limit


def words(change: Intent) -> str:
    return " and ".join(
        f"a {name.replace('_', ' ')} of {f'{value:g}' if name == 'threshold' else percent(value)}"
        for name, value in _parts(change).items()
    )


def _parts(change: Intent) -> dict[str, float]:
    return change.model_dump(exclude_none=True)
