"""Where this replica finds bundles."""

from pathlib import Path

from hpnet.bundle.files import Bundle, bundle_names, has_arrived, subfolders
from hpnet.bundle.locations import Location, locate
from hpnet.errors import BundleError, StoreError
from hpnet.inference.model import Model
from hpnet.schemas import PolicyEntry
from hpnet_service.models import untrained
from hpnet_service.settings import Settings

STARTER = "(starter)"
"""Stored in place of the starter's path, which changes with every installation."""


def starter() -> Path:
    packaged = Path(__file__).parents[1] / "starter"
    return packaged if packaged.is_dir() else Path(__file__).parents[3] / "models" / "starter"


def bundle_at(path: Location) -> Bundle:
    return untrained.bundle(path) if untrained.is_address(path) else Bundle.open(path)


class Catalogue:
    def __init__(self, settings: Settings, cores: int = 1) -> None:
        """`cores` is how many a lone image may use."""
        self._cores = cores
        self._folder = settings.models_dir.absolute()
        self._given = settings.bundle
        self._device = settings.device

    def names(self) -> list[str]:
        return bundle_names(self._folder)

    def named(self, name: str) -> Bundle:
        """Only what the folder lists, so no name leads out of it."""
        if untrained.is_address(name):  # a rollback of the first model
            return untrained.bundle(Path(name))
        if name not in subfolders(self._folder):
            raise BundleError(
                "The models folder (HPNET_MODELS_DIR) has no bundle of that name. It holds: "
                f"{', '.join(self.names()) or 'none'}."
            )
        bundle = Bundle.open(self._folder / name)
        if not has_arrived(bundle.path):  # this replica's cache is of no use to the others
            raise BundleError(f"The bundle {bundle.path} has lost files. Copy it again.")
        return bundle

    def address(self, path: Location) -> str:
        """What another replica needs to find the bundle."""
        if untrained.is_address(path):
            return str(path)
        if path.resolve() == starter().resolve():
            return STARTER
        return path.name if path.absolute().parent == self._folder else str(path.resolve())

    def find(self, entry: PolicyEntry) -> Bundle:
        if untrained.is_address(entry.bundle):
            return untrained.bundle(Path(entry.bundle))
        stored = starter() if entry.bundle == STARTER else locate(entry.bundle)
        stored = stored if stored.is_absolute() else self._folder / entry.bundle
        fault = BundleError(
            f"The active model {entry.model} is no longer whole at {stored}. Put it back, or "
            "serve another with `hpnet serve BUNDLE --override`."
        )
        for path in filter(None, [stored, self._given]):
            try:
                if (bundle := Bundle.open(path, entry.model)).id == entry.model:
                    return bundle
            except BundleError as error:
                fault = error if isinstance(error, StoreError) else fault
        raise fault

    def load(self, bundle: Bundle) -> Model:
        """Verified and warm: the known answers run at every batch size that a GPU will see."""
        if untrained.is_address(bundle.path):
            return untrained.Untrained(bundle)
        model = Model.load(bundle, self._device)
        model.networks.widen(self._cores)
        return model
