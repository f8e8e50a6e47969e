"""An old bundle against a new one, on the images that neither was trained on."""

from pathlib import Path

from hpnet.bundle.locations import Location
from hpnet.inference import comparison
from hpnet.inference.comparison import Comparison, Example
from hpnet.inference.model import Model
from hpnet.policy.intent import Intent
from hpnet_training.datasets.unseen import unseen_by
from hpnet_training.evaluation.policies import usable_policy
from hpnet_training.progress import track


def compare(
    old: Location,
    new: Location,
    data: Path,
    change: Intent,
    *,
    device: str = "auto",
    group_by: str | None = None,
) -> Comparison:
    """Each runs under its own policy, with `change` applied to both."""
    models = [Model.load(path, device) for path in (old, new)]
    sides = [(model, usable_policy(model, change)) for model in models]
    held = unseen_by([model.bundle for model in models], data, "evaluate", group_by)
    examples = (Example(s.name, s.label, s.read()) for s in track(held.samples, "Comparing"))
    return comparison.compare(sides[0], sides[1], examples)
