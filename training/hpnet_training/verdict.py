"""What to tell the user about a bundle that has just been written."""

from hpnet.errors import Uncertifiable
from hpnet.intent import Change
from hpnet.model import Model
from hpnet.policy import Policy


def starting_policy(model: Model) -> tuple[Policy, Uncertifiable | None]:
    """The bundle's own policy or, with the refusal to raise, one to show its figures under."""
    intent = model.bundle.manifest.policy
    try:
        return model.resolve(intent), None
    except Uncertifiable as error:
        stand_in = model.resolve(intent.updated(Change(reject_rate=0.1)))
        return stand_in, error.with_way_out(model.bundle.path)
