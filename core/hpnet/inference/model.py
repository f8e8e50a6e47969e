"""A bundle that is loaded, checked and ready to decide."""

import logging
import shlex
from dataclasses import dataclass
from typing import Self

from hpnet.bundle.files import Bundle
from hpnet.bundle.locations import AnyLocation
from hpnet.bundle.manifest import Precision
from hpnet.errors import BundleError, HpnetError
from hpnet.inference import known_answers
from hpnet.inference.networks import Networks
from hpnet.inference.runtime import left_to_cpu, pick_device, served_on
from hpnet.policy import resolving
from hpnet.policy.intent import Intent
from hpnet.policy.records import Evidence

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Model:
    bundle: Bundle
    networks: Networks
    evidence: Evidence
    """The records of the precision that runs."""

    @classmethod
    def load(cls, path: AnyLocation | Bundle, device: str = "auto", threads: int = 1) -> Self:
        """Load the first precision that gives its known answers here. `threads` is for each run."""
        chosen = pick_device(device)
        bundle = path if isinstance(path, Bundle) else Bundle.open(path)
        fault = None
        for precision in served_on(chosen, bundle.manifest.precisions):
            try:
                if chosen == "cuda":
                    _check_placement(bundle, precision)
                networks = Networks(bundle.manifest, bundle.read, precision, chosen, threads)
                agrees, fault = known_answers.agree(bundle, networks), None
            except HpnetError:
                raise
            except Exception as error:  # ONNX Runtime's exceptions share no base class
                agrees, fault = False, error
            if agrees:
                return cls(bundle, networks, bundle.evidence(precision))
            problem = f"don't run here: {fault}" if fault else "give other answers here."
            log.warning("The %s files of %s %s", precision, bundle.path, problem)
        if fault and device == "auto" and chosen == "cuda":  # as where cuDNN is missing
            return cls.load(path, "cpu", threads)
        if fault:
            raise BundleError(
                f"ONNX Runtime can't run the bundle {bundle.path} on the device {chosen}: {fault}\n"
                "Upgrade ONNX Runtime, or try another device."
            ) from fault
        raise BundleError(
            f"The bundle {bundle.path} gives other answers on this processor and decoder than "
            "where it was calibrated, so its guarantee doesn't hold here. Certify it here with "
            f"`hpnet calibrate {shlex.quote(str(bundle.path))} DATA --out NEW --device {chosen}`."
        )

    def resolve(self, intent: Intent) -> resolving.Policy:
        return resolving.resolve(intent, self.evidence, self.bundle.manifest.costs)

    def preview(self, intent: Intent) -> resolving.Policy:
        return resolving.preview(intent, self.evidence, self.bundle.manifest.costs)

    def curve(self, intent: Intent) -> list[resolving.CurvePoint]:
        return resolving.curve(intent, self.evidence, self.bundle.manifest.costs)


def _check_placement(bundle: Bundle, precision: Precision) -> None:
    """A CUDA session hands what it can't run to the CPU, and says nothing."""
    for stage in bundle.manifest.stages:
        if operators := left_to_cpu(bundle.read(stage.files[precision])):
            raise NotImplementedError(
                f"the GPU has no kernels for {', '.join(sorted(operators))} in {stage.name}. "
                "Quantised classifiers run on the CPU."
            )
