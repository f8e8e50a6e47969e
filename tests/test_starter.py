"""The starter bundle, and the samples that the page offers with it."""

import pytest
from PIL import Image, ImageOps

from hpnet import Predictor
from hpnet_service.models.catalogue import starter


@pytest.fixture(scope="module")
def predictor():
    return Predictor.load(starter(), device="cpu")


@pytest.mark.parametrize(
    ("kind", "reason"), [("easy", None), ("hard", "hard"), ("unfamiliar", "unfamiliar")]
)
def test_each_sample_is_what_the_page_calls_it(predictor, kind, reason):
    answers = predictor.predict_many(sorted((starter() / "gallery" / kind).iterdir()))
    assert {answer.reason for answer in answers} == {reason}


def test_its_own_samples_are_unfamiliar_when_dark_on_white(predictor):
    inverted = [ImageOps.invert(Image.open(path)) for path in starter().glob("samples/*/*.png")]
    assert {answer.reason for answer in predictor.predict_many(inverted)} == {"unfamiliar"}
