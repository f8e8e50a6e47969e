"""Where this replica finds bundles."""

from contextlib import suppress
from pathlib import Path

from hpnet.bundle.files import MANIFEST, Bundle
from hpnet.errors import BundleError
from hpnet.inference.model import Model
from hpnet.schemas import PolicyEntry
from hpnet_service.models import untrained
from hpnet_service.settings import Settings

STARTER = "(starter)"
"""Stored in place of the starter's path, which changes with every installation."""


def starter() -> Path:
    packaged = Path(__file__).parents[1] / "starter"
    return packaged if packaged.is_dir() else Path(__file__).parents[3] / "models" / "starter"


def bundle_at(path: Path) -> Bundle:
    return untrained.bundle(path) if untrained.is_address(path) else Bundle.open(path)


class Catalogue:
    def __init__(self, settings: Settings, cores: int = 1) -> None:
        """`cores` is how many a lone image may use."""
        self._cores = cores
        self._folder = settings.models_dir.absolute()
        self._given = settings.bundle
        self._device = settings.device

    def names(self) -> list[str]:
        found = (manifest.parent.name for manifest in self._folder.glob(f"*/{MANIFEST}"))
        return sorted(name for name in found if not name.startswith("."))

    def named(self, name: str) -> Path:
        """Only what the folder lists, so no name leads out of it."""
        if untrained.is_address(name):  # a rollback of the first model
            return Path(name)
        if name not in (names := self.names()):
            raise BundleError(
                "The models folder (HPNET_MODELS_DIR) has no bundle of that name. It holds: "
                f"{', '.join(names) or 'none'}."
            )
        return self._folder / name

    def address(self, path: Path) -> str:
        """What another replica needs to find the bundle."""
        if untrained.is_address(path):
            return str(path)
        if path.resolve() == starter().resolve():
            return STARTER
        return path.name if path.absolute().parent == self._folder else str(path.resolve())

    def find(self, entry: PolicyEntry) -> Path:
        if untrained.is_address(entry.bundle):
            return Path(entry.bundle)
        stored = starter() if entry.bundle == STARTER else self._folder / entry.bundle
        for path in filter(None, [stored, self._given]):
            with suppress(BundleError):
                if Bundle.open(path).id == entry.model:
                    return path
        raise BundleError(
            f"The active model {entry.model} is no longer whole at {stored}. Put it back, or "
            "serve another with `hpnet serve BUNDLE --override`."
        )

    def load(self, path: Path) -> Model:
        """Verified and warm: the known answers run at every batch size that a GPU will see."""
        if untrained.is_address(path):
            return untrained.Untrained(path)
        model = Model.load(path, self._device)
        model.networks.widen(self._cores)
        return model
