"""What hpnet raises on purpose. Each message says what was wrong and what to do about it."""

import shlex
from pathlib import Path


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


class PolicyError(HpnetError):
    """A policy is malformed, or the bundle can't follow it."""

    status = 422


class Uncertifiable(PolicyError):
    """The calibration images don't support the target error."""

    def __init__(self, message: str, reachable: float | None) -> None:
        super().__init__(message)
        self.reachable = reachable

    def with_way_out(self, bundle: Path) -> "Uncertifiable":
        """The same refusal, followed by the command that serves the bundle anyway."""
        reachable = self.reachable
        other = f"--target-error {100 * reachable:g}%" if reachable else "--reject-rate 10%"
        command = f"hpnet serve {shlex.quote(str(bundle))} {other}"
        message = f"{self} To serve the bundle under another policy:\n  {command}"
        return Uncertifiable(message, self.reachable)


class DeviceError(HpnetError):
    """The device that was asked for doesn't work."""

    status = 500


class DatasetError(HpnetError):
    """A data set can't be read, or can't support the job."""


class TrainingError(HpnetError):
    """A network can't be built, trained or exported as asked."""
