"""Putting networks, records and known answers together as a bundle."""

from collections.abc import Mapping

from hpnet.bundle.files import PROVENANCE, Bundle, pack, records_file
from hpnet.bundle.locations import Location
from hpnet.bundle.manifest import Manifest, Precision
from hpnet.bundle.provenance import Provenance
from hpnet.inference import known_answers
from hpnet.inference.networks import Networks
from hpnet.inference.runtime import Device, device_for
from hpnet.policy.records import Evidence


def write_bundle(
    out: Location,
    manifest: Manifest,
    graphs: Mapping[str, bytes],
    evidence: Mapping[Precision, Evidence],
    provenance: Provenance,
    device: Device = "cpu",
) -> Bundle:
    """Write the bundle. `device` is where the records were computed."""
    images = known_answers.make_images()
    files = {**graphs, **images, PROVENANCE: pack(vars(provenance))}
    for precision in manifest.precisions:
        networks = Networks(manifest, graphs.__getitem__, precision, device_for(precision, device))
        files[known_answers.answers_file(precision)] = pack(known_answers.compute(networks, images))
        for split in ("validation", "calibration"):
            files[records_file(precision, split)] = pack(vars(getattr(evidence[precision], split)))
    return Bundle.write(out, manifest, files)
