"""The policy under which a bundle is measured, also where its own can't be certified."""

import shlex

from hpnet.errors import Uncertifiable
from hpnet.inference.model import Model
from hpnet.policy.intent import Intent
from hpnet.policy.resolving import Policy
from hpnet_training.progress import say

STAND_IN = "The promise could not be certified. The figures are for rejecting 10%."


def starting_policy(
    model: Model, change: Intent | None = None
) -> tuple[Policy, Uncertifiable | None]:
    """The bundle's own policy or, with the refusal to raise, one to show its figures under."""
    intent = model.bundle.manifest.policy.updated(change or Intent())
    try:
        return model.resolve(intent), None
    except Uncertifiable as error:
        stand_in, path = model.resolve(intent.updated(Intent(reject_rate=0.1))), model.bundle.path
        source, out = shlex.quote(str(path)), shlex.quote(f"{path}-2")
        target = " ".join(promise.flag for promise in intent.promises)
        more = f"hpnet calibrate {source} NEW_IMAGES --add --out {out} {target}"
        advised = error.advised(f"To add labelled images to those that it has:\n  {more}")
        return stand_in, advised.with_way_out(path)


def usable_policy(model: Model, change: Intent) -> Policy:
    """A promise that is asked for here must hold. Where the bundle's own can't, a stand-in does."""
    policy, refusal = starting_policy(model, change)
    if refusal and change.promises:
        raise refusal
    if refusal:
        say(f"{refusal}\n{STAND_IN}")
    return policy
