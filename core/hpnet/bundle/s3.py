"""Bundles in an S3 bucket. boto3 finds the keys and the server, as for any AWS tool."""

import errno
import os
import secrets
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import lru_cache
from typing import Any

import boto3
from botocore import exceptions
from botocore.config import Config

from hpnet.bundle.cache import Cache
from hpnet.bundle.locations import Address
from hpnet.bundle.manifest import MANIFEST
from hpnet.errors import BundleError, StoreError

_UNFINISHED = ".hpnet-unfinished"
"""Marks the files around it as an upload's, which a later upload may clear away."""
_PROBE = ".hpnet-probe"

_KEYS = "Check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
# In our own words: those of boto3 and of servers quote keys, tokens and signed headers.
_BY_CODE = {
    "NoSuchBucket": "there is no such bucket. Create it, or check AWS_ENDPOINT_URL",
    "AccessDenied": f"access is denied. {_KEYS}, and what they may do in the bucket",
    "InvalidAccessKeyId": f"the store doesn't know the access key. {_KEYS}",
    "SignatureDoesNotMatch": f"the secret key is wrong. {_KEYS}",
    "ExpiredToken": "the session has expired. Renew AWS_SESSION_TOKEN",
    "AuthorizationHeaderMalformed": "the store refuses the signature. Check AWS_REGION",
    "PreconditionFailed": "another process is writing there",
}
_BY_TYPE: dict[type[Exception], str] = {
    exceptions.NoCredentialsError: f"no keys were found. {_KEYS}",
    exceptions.PartialCredentialsError: f"one of the two keys is missing. {_KEYS}",
    exceptions.ProfileNotFound: "there is no such profile. Check AWS_PROFILE",
    exceptions.SSLError: "TLS failed. Check AWS_ENDPOINT_URL and AWS_CA_BUNDLE",
    exceptions.ConnectionError: "the store can't be reached. Check AWS_ENDPOINT_URL",
    exceptions.ReadTimeoutError: "the store stopped answering",
    exceptions.ConnectionClosedError: "the store closed the connection",
    exceptions.ResponseStreamingError: "the download broke off",
    exceptions.IncompleteReadError: "the download broke off",
    exceptions.HTTPClientError: f"the request can't be sent. {_KEYS} for a line break",
    ValueError: "a setting is malformed. Check AWS_ENDPOINT_URL, which begins with https://",
}


@lru_cache(maxsize=1)
def _client(process: int, variables: frozenset[tuple[str, str]]) -> Any:
    """A new one after a fork, which must not share connections, and after AWS_* has changed."""
    config = Config(connect_timeout=5, read_timeout=20, retries={"mode": "standard"})
    region = os.environ.get("AWS_REGION") or None
    return boto3.Session(region_name=region).client("s3", config=config)


def _cause(error: Exception) -> str:
    if isinstance(error, exceptions.ClientError):
        code = str(error.response.get("Error", {}).get("Code"))
        return _BY_CODE.get(code, f"the store answers {code[:40]}")
    known = (cause for kind, cause in _BY_TYPE.items() if isinstance(error, kind))
    return next(known, f"{type(error).__name__}. Check the AWS_* variables")


class S3Storage:
    def __init__(self, address: Address) -> None:
        self._address, self.cache = address, Cache.of(str(address))
        self._prefix = "".join(f"{part}/" for part in address.parts)

    def read(self, name: str) -> bytes:
        with self._asking("read") as client:
            try:
                return bytes(client.get_object(**self._object(name))["Body"].read())
            except client.exceptions.NoSuchKey:
                raise FileNotFoundError(errno.ENOENT, "No such object") from None

    def has(self, names: Iterable[str]) -> bool:
        return set(names) <= set(self._files())

    def folders(self) -> list[str]:
        return [name[:-1] for name in self._list("CommonPrefixes[].Prefix", Delimiter="/")]

    def check_free(self) -> None:
        self._leftovers()
        self._put(_PROBE, b"")  # better refused now than after hours of training
        with suppress(StoreError):
            self._delete(_PROBE)

    def write(self, files: Mapping[str, bytes]) -> None:
        """The manifest goes last. Of two writers at once, one at most gets that far."""
        leftovers, writer = self._leftovers(), secrets.token_hex().encode()
        self._put(_UNFINISHED, writer)
        for name in leftovers:
            self._delete(name)
        for name in sorted(files.keys() - {MANIFEST}):
            self._put(name, files[name], IfNoneMatch="*")
        with suppress(FileNotFoundError):
            if self.read(_UNFINISHED) == writer:
                self._put(MANIFEST, files[MANIFEST], IfNoneMatch="*")
                with suppress(StoreError):
                    self._delete(_UNFINISHED)
                return
        raise StoreError(f"Can't write {self._address}: another process is writing there.")

    def _leftovers(self) -> set[str]:
        """The files of an upload that broke off. Raises if anything else is there."""
        with suppress(FileNotFoundError):
            self.read(_UNFINISHED)
            if MANIFEST not in (found := set(self._files())):
                return found - {_UNFINISHED, _PROBE}
        if any(name != _PROBE for name in self._files()):
            raise BundleError(
                f"{self._address} already exists, and is never overwritten. Choose another --out."
            )
        return set()

    def _files(self) -> Iterator[str]:
        """Without the empty objects that consoles make for folders."""
        return (name for name in self._list("Contents[].Key") if name and name[-1] != "/")

    def _list(self, what: str, **options: str) -> Iterator[str]:
        with self._asking("list") as client:
            pages = client.get_paginator("list_objects_v2").paginate(
                Bucket=self._address.bucket, Prefix=self._prefix, **options
            )
            yield from (key.removeprefix(self._prefix) for key in pages.search(what) if key)

    def _put(self, name: str, data: bytes, **options: str) -> None:
        with self._asking("write") as client:
            client.put_object(**self._object(name), Body=data, **options)

    def _delete(self, name: str) -> None:
        with self._asking("clear") as client:
            client.delete_object(**self._object(name))

    def _object(self, name: str) -> dict[str, str]:
        return {"Bucket": self._address.bucket, "Key": self._prefix + name}

    @contextmanager
    def _asking(self, verb: str) -> Iterator[Any]:
        variables = frozenset(pair for pair in os.environ.items() if pair[0].startswith("AWS_"))
        try:
            yield _client(os.getpid(), variables)
        except FileNotFoundError:
            raise
        except Exception as error:  # botocore's, its parsers' and urllib3's share no base class
            raise StoreError(f"Can't {verb} {self._address}: {_cause(error)}.") from None
