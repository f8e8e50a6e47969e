import io

import numpy as np
import pytest
from PIL import Image, ImageSequence

import toy
from hpnet import ImageError, Predictor
from hpnet.errors import DeviceError, Uncertifiable


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    return toy.write_bundle(tmp_path_factory.mktemp("toy") / "bundle")


def test_every_kind_of_source_gets_the_same_answer(bundle, tmp_path):
    predictor, data, path = Predictor.load(bundle), toy.image(0.2, label=1), tmp_path / "a.png"
    path.write_bytes(data)
    picture = Image.open(io.BytesIO(data))
    for source in (data, path, str(path), picture, np.asarray(picture)):
        answer = predictor.predict(source)
        assert (answer.label, answer.hardness) == ("dog", pytest.approx(0.2))


def test_many_images_keep_their_order_and_a_bad_one_stops_nothing(bundle):
    images = [b"text" if i % 50 == 7 else toy.image(label=i % 3) for i in range(150)]
    results = Predictor.load(bundle).predict_many(iter(images))
    labels = [None if isinstance(each, ImageError) else each.label for each in results]
    assert labels == [None if i % 50 == 7 else toy.CLASSES[i % 3] for i in range(150)]


def test_one_bad_image_raises(bundle):
    with pytest.raises(ImageError):
        Predictor.load(bundle).predict(b"")


def test_a_policy_can_be_given_and_is_never_loosened(bundle):
    predictor = Predictor.load(bundle, target_error="2%", budget=0)
    assert predictor.policy.certified
    assert predictor.policy.error_bound == 0.02
    assert predictor.predict(toy.image()).route == "cheap"
    with pytest.raises(Uncertifiable):
        Predictor.load(bundle, target_error="0.01%")


def test_the_device_comes_from_the_environment_unless_given(bundle, monkeypatch):
    monkeypatch.setenv("HPNET_DEVICE", "abacus")
    assert Predictor.load(bundle, device="cpu").model.networks.device == "cpu"
    with pytest.raises(DeviceError, match="abacus"):
        Predictor.load(bundle)


def test_a_generator_may_reuse_what_it_yields(bundle, tmp_path):
    pictures = [Image.open(io.BytesIO(toy.image(label=label))) for label in range(3)]
    pictures[0].save(tmp_path / "pages.tif", save_all=True, append_images=pictures[1:])

    def one_buffer():
        buffer = np.zeros((8, 8, 3), np.uint8)
        for picture in pictures:
            buffer[:] = picture
            yield buffer

    def one_file():
        for picture in pictures:
            picture.save(tmp_path / "frame.png")
            yield tmp_path / "frame.png"

    def pages():
        with Image.open(tmp_path / "pages.tif") as file:
            yield from ImageSequence.Iterator(file)

    predictor = Predictor.load(bundle)
    for frames in (one_buffer, one_file, pages):
        assert tuple(answer.label for answer in predictor.predict_many(frames())) == toy.CLASSES


def test_each_answer_has_the_threshold_that_applied_to_it(tmp_path):
    predictor = Predictor.load(
        toy.write_bundle(tmp_path / "b"), max_wrong={"cat": "2%", "dog": "4%"}, target_error="5%"
    )
    policy = predictor.policy
    assert policy.thresholds["cat"] < policy.thresholds["dog"] <= policy.threshold
    for label, name in enumerate(toy.CLASSES):
        for gate in np.linspace(0, 1, 21):
            answer = predictor.predict(toy.image(gate, label))
            early = answer.reason == "hard"
            assert answer.threshold == (policy.threshold if early else policy.thresholds[name])
            assert early == (answer.hardness > policy.threshold)
            assert (answer.status == "rejected") == (answer.hardness > answer.threshold)
