import sys
from pathlib import Path, PureWindowsPath

import pytest

from hpnet.bundle.locations import Address, locate
from hpnet.errors import BundleError

WRITTEN = "s3://bucket/models/one"


@pytest.mark.parametrize(
    "given", [WRITTEN, "S3://bucket//models/one/", Path(WRITTEN), PureWindowsPath(WRITTEN)]
)
def test_an_address_is_the_same_however_it_is_given(given):
    assert locate(given) == Address("bucket", ("models", "one"))
    assert str(locate(given)) == WRITTEN


@pytest.mark.parametrize("given", ["s3", "s3:old", "./s3:/x", "models/s3", "C://models"])
def test_a_path_stays_a_path(given):
    assert locate(given) == Path(given)


@pytest.mark.parametrize(
    "given", ["s3://", "s3://key:hidden@bucket/x", "s3://bucket/../x", "gs://hidden/x"]
)
def test_a_malformed_address_is_refused_and_not_repeated(given):
    with pytest.raises(BundleError, match="s3://") as raised:
        locate(given)
    assert "hidden" not in str(raised.value)


def test_an_address_names_the_extra_that_it_needs(monkeypatch):
    monkeypatch.setitem(sys.modules, "boto3", None)
    with pytest.raises(BundleError, match="needs the `s3` extra"):
        locate(WRITTEN)
