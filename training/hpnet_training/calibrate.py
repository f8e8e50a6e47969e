"""Certifying a bundle's networks again, on new images or on another machine. Needs no torch."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from hpnet.arrays import Bools
from hpnet.bundle.files import Bundle, check_free
from hpnet.bundle.locations import Location
from hpnet.bundle.manifest import Manifest, Precision
from hpnet.bundle.provenance import Provenance, Split
from hpnet.certificate import DELTA
from hpnet.errors import BundleError
from hpnet.inference.model import Model
from hpnet.inference.runtime import Device, device_for, pick_device
from hpnet.policy.intent import Intent
from hpnet.policy.placeholders import ERASED
from hpnet.policy.promises import check_classes
from hpnet.policy.records import UNLABELLED, Evidence, Records
from hpnet.policy.routing import check_budget
from hpnet_training import datasets
from hpnet_training.bundling.records import record_precisions
from hpnet_training.bundling.writing import write_bundle
from hpnet_training.datasets.unseen import unseen_by
from hpnet_training.progress import say

ENOUGH_TO_SHARE = 1500
"""From this many new images on, a third replace the validation records, so that previews and the
plan of the tests follow the new data too. With fewer, the certificate needs them all."""


def calibrate(
    source: Location,
    data: Path,
    out: Location,
    change: Intent,
    device: str = "auto",
    *,
    add: bool = False,
    group_by: str | None = None,
) -> Bundle:
    """Write a new bundle, whether or not its target can be certified.

    With `add`, the new images join the bundle's calibration images instead of replacing them.
    """
    check_free(out)
    chosen = pick_device(device)
    # The old records count only if this machine computes what they hold.
    old = Model.load(source, chosen).bundle if add else Bundle.open(source)
    intent, delta = old.manifest.policy.updated(change), old.manifest.delta if add else DELTA
    manifest = old.manifest.model_copy(update={"policy": intent, "delta": delta})
    check_classes(intent.promises, manifest.classes)
    check_budget(manifest.policy.allowed_cost, manifest.costs)
    held = unseen_by([old], data, "extend" if add else "calibrate", group_by)
    erased = np.full(sum(ERASED in Path(each.name).parts for each in held.skipped), UNLABELLED)
    if len(erased):
        say(f"Audits whose image was erased: {len(erased):,}. Each counts as an error.")

    manifest = _with_only(manifest, [p for p in manifest.precisions if _recordable(old, p, chosen)])
    graphs = {name: old.read(name) for stage in manifest.stages for name in stage.files.values()}
    records = record_precisions(manifest, graphs, held.samples, chosen)
    unseen = len(held.samples) - held.calibrated_on
    validates = for_validation(held) & (unseen >= ENOUGH_TO_SHARE and not add)

    def evidence_of(before: Evidence, new: Records) -> Evidence:
        calibration = new[~validates].with_erased(erased)
        if add:
            return replace(before, calibration=Records.join([before.calibration, calibration]))
        return Evidence(new[validates] if validates.any() else before.validation, calibration)

    evidence = {p: evidence_of(old.evidence(p), new) for p, new in records.items()}
    before, after = len(old.evidence("float32").calibration), len(evidence["float32"].calibration)
    if add:
        say(f"Calibrated on {after:,} images: the bundle's {before:,} and {after - before:,} more.")
    else:
        say(f"Calibrated on {after:,} images instead of the bundle's {before:,}; --add keeps both.")
    splits = np.where(validates, Split.VALIDATION, Split.CALIBRATION).astype(np.uint8)
    provenance = _together(old.provenance, replace(held.provenance, splits=splits), add)
    return write_bundle(out, manifest, graphs, evidence, provenance, chosen)


def for_validation(held: datasets.HeldOut) -> Bools:
    """The third that validates, when there are enough images to share."""
    third: Bools = held.provenance.digests % 3 == 0
    return third


def _recordable(old: Bundle, precision: Precision, device: Device) -> bool:
    """A precision that isn't recorded again must go: its old records would certify old data."""
    where = device_for(precision, device)
    if where not in ("cpu", device):
        say(f"The new bundle has no {precision} files: only a GPU can calibrate them.")
        return False
    # With new known answers, INT8 that saturates on this processor would pass and be served.
    # Where float32 differs too, the decoder does, and that is what calibrating here is for.
    with suppress(BundleError):
        if precision != "float32" and Model.load(old.path, where).networks.precision != precision:
            say(f"The new bundle has no {precision} files: they don't work as they should here.")
            return False
    return True


def _with_only(manifest: Manifest, precisions: list[Precision]) -> Manifest:
    kept = tuple(precisions)
    hpnet, *routes = (
        stage.model_copy(update={"files": {each: stage.files[each] for each in kept}})
        for stage in manifest.stages
    )
    return manifest.model_copy(update={"precisions": kept, "hpnet": hpnet, "routes": tuple(routes)})


def _together(old: Provenance, new: Provenance, add: bool) -> Provenance:
    """What the networks were trained on stays on record, and with `add` so does the rest."""
    kept = (add | (old.splits != Split.CALIBRATION)) & ~np.isin(old.digests, new.digests)
    return Provenance.of([old[kept], new])
