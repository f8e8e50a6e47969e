"""What admins have set stays pinned from entry to entry. No start or swap loosens it unasked."""

from collections.abc import Callable, Sequence
from itertools import accumulate

from hpnet.policy.intent import GOALS, OFF, PROMISES, Intent
from hpnet.policy.promises import percent
from hpnet.policy.resolving import Policy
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
    kept = dict((theirs.parts.items() & present.parts.items()) - {(("budget", ""), 1)})
    if theirs.target_error and present.target_error and present.target_error < theirs.target_error:
        kept["target_error", ""] = theirs.target_error
    return Intent.of(kept)


def portable(change: Intent) -> Intent:
    """What holds for another model too. A threshold is on its own model's scale."""
    return change.model_copy(update={"threshold": None})


def goal(change: Intent) -> Intent:
    return Intent(**change.model_dump(include=set(GOALS)))


def promised(change: Intent) -> Intent:
    return Intent(**change.model_dump(include=set[str](PROMISES)))


def started_with(entries: Sequence[PolicyEntry], starts: Sequence[Intent]) -> Intent:
    """The promises that a server's arguments gave, and that no later entry has loosened.

    A bundle's own promise may be stricter for a while, and then must not hide them.
    """
    given = {part for start in starts for part in start.parts.items()}
    kept = {}
    for key in promised(entries[0].intent).parts:
        loosest = accumulate((entry.intent.parts.get(key, OFF) for entry in entries), max)
        kept[key] = next((rate for rate in loosest if (key, rate) in given), OFF)
    return Intent().updated(Intent.of(kept))


def tightened(intent: Intent, promises: Intent) -> Intent:
    """The intent with these promises too. Where both make one, the stricter holds."""
    stricter = {k: r for k, r in promises.parts.items() if r < intent.parts.get(k, OFF)}
    return intent.updated(Intent.of(stricter))


def enforced(
    pin: Intent, wanted: Intent, present: Intent, resolve: Callable[[Intent], Policy]
) -> Intent:
    """The wanted intent, unless it loosens the pin; then the present goal, or else the pin's.

    A pinned budget always stays: a higher one costs more, and a lower one errs or rejects more.
    """
    wanted = wanted.updated(Intent(budget=pin.budget))
    if not pin.goals:
        return wanted
    limit, kept = wanted.updated(pin), wanted.updated(goal(present))
    if not pin.promises:
        most = resolve(limit).threshold
        return next((each for each in (wanted, kept) if resolve(each).threshold <= most), limit)
    # A threshold or a reject rate, however strict, gives up the certificate.
    intent, rates = wanted if wanted.promises else kept, goal(pin).parts
    loosened = (key for key, rate in rates.items() if intent.parts.get(key, OFF) > rate)
    return intent.updated(
        Intent.of({k: min(rates[k], present.parts.get(k, OFF)) for k in loosened})
    )


def words(change: Intent) -> str:
    return " and ".join(
        f"a {name.replace('_', ' ')} of {f'{value:g}' if name == 'threshold' else percent(value)}"
        + (f" for {label!r}" if label else "")
        for (name, label), value in change.parts.items()
    )
