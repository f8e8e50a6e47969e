"""The policy under which a bundle's figures are shown, also when it missed its target."""

import shlex

from hpnet.errors import Uncertifiable
from hpnet.inference.model import Model
from hpnet.policy.intent import Intent
from hpnet.policy.resolving import Policy

STAND_IN = "The target error could not be certified. The figures are for rejecting 10%."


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
        target = f"--target-error {100 * (intent.target_error or 0):g}%"
        more = f"hpnet calibrate {source} NEW_IMAGES --add --out {out} {target}"
        advised = error.advised(f"To add labelled images to those that it has:\n  {more}")
        return stand_in, advised.with_way_out(path)
