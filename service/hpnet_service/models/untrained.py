"""What is served while there is no model: it knows the classes, and leaves every image to people.

It has no files. Its address holds all that there is to it, so every replica can make its own.
"""

import hashlib
import re
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote, unquote

from hpnet.bundle.files import Bundle
from hpnet.bundle.locations import Location
from hpnet.bundle.manifest import Manifest, Route, Stage
from hpnet.images import decode
from hpnet.images.preprocess import Preprocess
from hpnet.inference.decision import Decision
from hpnet.inference.model import Model
from hpnet.inference.networks import Networks, Views
from hpnet.policy.intent import DEFAULT, Intent
from hpnet.policy.promises import check_classes
from hpnet.policy.resolving import CurvePoint, Policy

_PREFIX, _ALWAYS_REVIEW = "(untrained) ", "!"
_NAME = r"[\w%.~ -]+!?"
_MILLISECONDS = 20
"""Like the models that will follow it, since the server's processes are planned at its start."""


def address(classes: Sequence[str], always_review: Sequence[str] = ()) -> Path:
    marked = (quote(name, " ") + _ALWAYS_REVIEW * (name in always_review) for name in classes)
    return Path(_PREFIX + ",".join(marked))


def is_address(path: Location | str) -> bool:
    return re.fullmatch(rf"{re.escape(_PREFIX)}{_NAME}(,{_NAME})+", str(path), re.ASCII) is not None


def bundle(path: Location) -> Bundle:
    marked = str(path).removeprefix(_PREFIX).split(",")
    names = {each: unquote(each.removesuffix(_ALWAYS_REVIEW)) for each in marked}
    stage = Stage(
        name="none", network="none", preprocess=None, files={}, milliseconds=_MILLISECONDS
    )
    manifest = Manifest(
        classes=tuple(names.values()),
        hpnet=stage,
        routes=(Route(**vars(stage), cost=1),),
        precisions=("float32",),
        always_review=tuple(names[each] for each in marked if each.endswith(_ALWAYS_REVIEW)),
        policy=DEFAULT,
    )
    return Bundle(path, hashlib.sha256(str(path).encode()).hexdigest()[:16], manifest)


class _NoNetworks(Networks):
    def __init__(self, manifest: Manifest) -> None:
        self.manifest, self.precision, self.device, self.batch_size = manifest, "float32", "cpu", 8

    def widen(self, cores: int) -> None:
        pass

    def decode(self, data: bytes) -> Views:
        """A broken file is refused here as anywhere, and never reaches a reviewer."""
        return decode(data, [Preprocess(height=32, width=32)])

    def decide(self, images: Sequence[Views], *_: object, **__: object) -> list[Decision]:
        return [Decision(1.0, "untrained", None, [])] * len(images)


class Untrained(Model):
    def __init__(self, made: Bundle) -> None:
        vars(self).update(bundle=made, networks=_NoNetworks(made.manifest))

    def resolve(self, intent: Intent) -> Policy:
        """It keeps the intent for the first model."""
        check_classes(intent.promises, self.bundle.manifest.classes)
        return Policy(
            intent=DEFAULT.updated(intent),
            threshold=0,
            price=0,
            certified=False,
            error_bound=None,
            expected_reject_rate=1,
            expected_error=None,
            expected_cost=0,
        )

    preview = resolve

    def curve(self, intent: Intent) -> list[CurvePoint]:
        return []
