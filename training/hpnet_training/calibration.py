"""Certifying a bundle's networks again, on new images or on another machine. Needs no torch."""

from contextlib import suppress
from dataclasses import fields, replace
from pathlib import Path

import numpy as np

from hpnet.bundle import Bundle, check_free
from hpnet.errors import BundleError
from hpnet.intent import Change
from hpnet.manifest import Manifest, Precision
from hpnet.model import Model
from hpnet.provenance import Provenance, Split
from hpnet.records import Bools, Evidence
from hpnet.routing import check_budget
from hpnet.runtime import Device, device_for, pick_device
from hpnet_training import datasets
from hpnet_training.evaluation import unknown_labels
from hpnet_training.progress import say
from hpnet_training.recording import labels_of, record_precisions
from hpnet_training.sealing import seal

ENOUGH_TO_SHARE = 1500
"""From this many new images on, a third replace the validation records, so that previews and the
plan of the tests follow the new data too. With fewer, the certificate needs them all."""


def calibrate(source: Path, data: Path, out: Path, change: Change, device: str = "auto") -> Bundle:
    """Write a new bundle, whether or not its target can be certified."""
    check_free(out)
    chosen = pick_device(device)
    old = Bundle.open(source)
    manifest = old.manifest.model_copy(update={"policy": old.manifest.policy.updated(change)})
    check_budget(manifest.policy.budget, manifest.costs)
    held = datasets.held_out(data, old.provenance, "calibrate")
    labels = labels_of(held.samples, manifest.classes, manifest.aliases)
    for note in [*held.notes, *unknown_labels(manifest.classes, held.samples, labels)]:
        say(note)

    manifest = _with_only(manifest, [p for p in manifest.precisions if _recordable(old, p, chosen)])
    graphs = {name: old.read(name) for stage in manifest.stages for name in stage.files.values()}
    records = record_precisions(manifest, graphs, held.samples, chosen)
    unseen = len(labels) - held.calibrated_on
    validates = for_validation(held) & (unseen >= ENOUGH_TO_SHARE)
    evidence = {
        precision: Evidence(
            validation=new[validates] if validates.any() else old.evidence(precision).validation,
            calibration=new[~validates],
        )
        for precision, new in records.items()
    }
    say(f"Calibrated on {(~validates).sum():,} images.")
    splits = np.where(validates, Split.VALIDATION, Split.CALIBRATION).astype(np.uint8)
    provenance = _together(old.provenance, replace(held.provenance, splits=splits))
    return seal(out, manifest, graphs, evidence, provenance, chosen)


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


def _together(old: Provenance, new: Provenance) -> Provenance:
    """What the networks were trained on stays on record, and the new images replace the rest."""
    kept = (old.splits != Split.CALIBRATION) & ~np.isin(old.digests, new.digests)
    columns = (field.name for field in fields(Provenance))
    return Provenance(*(np.concatenate([vars(old)[c][kept], vars(new)[c]]) for c in columns))
