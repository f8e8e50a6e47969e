"""An intent is resolved once for each model and precision, and from then on read from the history.

A release that plans its tests otherwise would reach another threshold. That would change decisions
unasked, and give the same calibration images a second chance to pass.
"""

from hpnet import certificate
from hpnet.inference.model import Model
from hpnet.policy.intent import Intent
from hpnet.policy.resolving import Policy
from hpnet.policy.routing import choose
from hpnet.schemas import PolicyEntry
from hpnet_service.models.history import History


def policy_for(history: History, model: Model, intent: Intent) -> Policy:
    """The policy that this intent has had, or else a new one. Raises `Uncertifiable`."""
    for entry in history.entries(model=model.bundle.id):
        if entry.intent != intent:
            continue
        if policy := entry.resolved.get(model.networks.precision) or _from_threshold(entry, model):
            return policy
    return model.resolve(intent)


def resolved(history: History, entry: PolicyEntry, model: Model) -> PolicyEntry:
    """The entry with a policy for the precision that runs here. Only the first to ask writes."""
    precision = model.networks.precision
    if precision in entry.resolved:
        return entry
    return history.add_resolved(entry, precision, policy_for(history, model, entry.intent))


def _from_threshold(entry: PolicyEntry, model: Model) -> Policy | None:
    """The policy of an entry of revision 0002, if its threshold came from the records in use."""
    if entry.precision is not None:
        return None
    intent, target = entry.intent, entry.intent.target_error
    plain = model.resolve(Intent(threshold=entry.threshold, budget=intent.budget))
    if len(model.bundle.manifest.precisions) > 1 and not _fits(plain, target, model):
        return None
    promise = {} if target is None else {"certified": True, "error_bound": target}
    return plain.model_copy(update={"intent": intent, **promise})


def _fits(plain: Policy, target: float | None, model: Model) -> bool:
    """A derived threshold lies midway between two validation scores, which tells its precision.

    The most lenient one is common to all precisions, so the target is checked as well.
    """
    validation, costs = model.evidence.validation, model.bundle.manifest.costs
    hardness, _ = validation.along(choose(validation.shortfall, costs, plain.price))
    kept = target is None or (plain.error_bound is not None and plain.error_bound <= target)
    return kept and plain.threshold in certificate.cuts(hardness).tolist()
