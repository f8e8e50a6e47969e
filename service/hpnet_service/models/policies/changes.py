"""An admin's change, weighed against what the server has promised so far."""

from collections.abc import Callable

from hpnet.errors import PolicyError, Uncertifiable
from hpnet.inference.model import Model
from hpnet.policy.intent import Intent
from hpnet.policy.resolving import Policy
from hpnet_service.models.history import History
from hpnet_service.models.policies import pins


def apply(
    history: History,
    model: Model,
    change: Intent,
    resolve: Callable[[Intent], Policy],
    override: bool = False,
) -> tuple[Policy, Intent]:
    """A model's policy after the change, and all that admins have then set for it.

    A model that is swapped in takes over the promises that were set on the server, by an admin or
    by a start's arguments. Only the change itself or `override` loosens them.
    """
    own, served = history.entries(model=model.bundle.id), history.latest()
    last, pin = own[0].intent if own else model.bundle.manifest.policy, pins.pinned(own)
    carried = Intent()
    if served.model != model.bundle.id and not override:
        inherited = pins.promised(pins.pinned(history.entries(model=served.model)))
        started = pins.started_with(history.entries(), [given for _, given in history.starts()])
        carried, pin = pins.tightened(inherited, started), pin.updated(inherited)
    intent = pins.tightened(last, carried).updated(change)
    try:
        return resolve(intent), pin.updated(change)
    except PolicyError as error:
        if intent == last.updated(change):
            raise
        advice = (
            f"The server was given {pins.words(carried.without(change))}, which a swap "
            'keeps. To swap anyway, send other promises in "policy", or "override": true for the '
            "bundle's own policy."
        )
        if isinstance(error, Uncertifiable):
            raise error.advised(advice) from None
        raise PolicyError(f"{error} {advice}") from None
