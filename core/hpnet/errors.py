"""What hpnet raises on purpose. Each message says what was wrong and what to do about it."""

import shlex
import sys
from importlib.util import find_spec


class HpnetError(Exception):
    """An error that the user can mend. `status` is its HTTP status."""

    status = 400


class ImageError(HpnetError):
    """The bytes are not a whole image."""

    status = 422


class UnsupportedImage(ImageError):
    """The bytes are in no format that hpnet reads."""

    status = 415


class ImageTooLarge(ImageError):
    """The image has too many bytes or pixels."""

    status = 413


class BundleError(HpnetError):
    """A bundle is missing, damaged, or gives other answers here than where it was calibrated."""

    status = 422


class StoreError(BundleError):
    """The object store is away, or refuses. Nothing is known to be wrong with the bundle."""

    status = 503


class PolicyError(HpnetError):
    """A policy is malformed, or the bundle can't follow it."""

    status = 422


class Uncertifiable(PolicyError):
    """The calibration images don't support a promise."""

    def __init__(self, message: str, reachable: float | None = None) -> None:
        super().__init__(message)
        self.reachable = reachable

    @property
    def way_out(self) -> tuple[str, str]:
        """A goal that the bundle can follow, and its rate."""
        reachable = self.reachable
        return ("target_error", f"{100 * reachable:g}%") if reachable else ("reject_rate", "10%")

    @property
    def flag(self) -> str:
        goal, rate = self.way_out
        return f"--{goal.replace('_', '-')} {rate}"

    def advised(self, advice: str) -> "Uncertifiable":
        return Uncertifiable(f"{self}\n{advice}", self.reachable)

    def with_way_out(self, bundle: object) -> "Uncertifiable":
        """The same refusal, followed by the command that serves the bundle anyway."""
        command = f"hpnet serve {shlex.quote(str(bundle))} {self.flag}"
        return self.advised(f"To serve the bundle under another policy:\n  {command}")


class DeviceError(HpnetError):
    """The device that was asked for doesn't work."""

    status = 500


class DatasetError(HpnetError):
    """A data set can't be read, or can't support the job."""


class TrainingError(HpnetError):
    """A network can't be built, trained or exported as asked."""


TRAINING_MODULES = ["torch", "timm", "onnx", "onnxscript"]


def need_extra(extra: str, modules: list[str], job: str, error: type[HpnetError]) -> None:
    if missing := [name for name in modules if find_spec(name) is None]:
        install = f"{shlex.quote(sys.executable)} -m pip install"
        raise error(
            f"{job} needs the `{extra}` extra ({', '.join(missing)} not found). In hpnet's "
            f"checkout run `{install} '.[{extra}]'`, or add [{extra}] to what you installed from: "
            f"`'hpnet[{extra}] @ URL'`."
        )
