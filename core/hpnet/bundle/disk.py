"""Bundles in folders of this machine."""

import os
import secrets
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path

from hpnet.bundle.cache import Cache
from hpnet.errors import BundleError


class DiskStorage:
    def __init__(self, path: Path) -> None:
        self._path, self.cache = path, Cache()

    def read(self, name: str) -> bytes:
        return (self._path / name).read_bytes()

    def has(self, names: Iterable[str]) -> bool:
        return all((self._path / name).is_file() for name in names)

    def folders(self) -> list[str]:
        return [each.name for each in self._path.glob("*/")]

    def check_free(self) -> None:
        path = self._path
        if path.exists() and (not path.is_dir() or any(path.iterdir())):
            raise BundleError(
                f"{path} already exists, and is never overwritten. Choose another --out."
            )
        if path.exists() and (os.path.ismount(path.resolve()) or path.samefile(".")):
            raise BundleError(
                f"A bundle is moved into place whole, and can't replace {path}, which is in use as "
                "a volume or as the working folder. Choose a folder inside it: "
                f"--out {path / 'bundle'}"
            )
        above = next(folder for folder in path.absolute().parents if folder.exists())
        if not (above.is_dir() and os.access(above, os.W_OK)):
            raise BundleError(f"Can't write the bundle {path}: {above} is not a writable folder.")

    def write(self, files: Mapping[str, bytes]) -> None:
        target = self._path.resolve()  # a symbolic link stays, and leads to the bundle
        staging = target.with_name(f".{target.name}.{secrets.token_hex(4)}")
        try:
            for name, data in files.items():
                (staging / name).parent.mkdir(parents=True, exist_ok=True)
                with (staging / name).open("wb") as file:
                    file.write(data)
                    file.flush()
                    os.fsync(file.fileno())
            if target.exists():
                target.rmdir()
            staging.rename(target)
        except OSError as error:
            raise BundleError(f"Can't write the bundle {self._path}: {error.strerror}.") from error
        finally:
            shutil.rmtree(staging, ignore_errors=True)
