import socket
import subprocess
import sys

import pytest
from PIL import Image

import toy
from hpnet import Client, ImageError, Predictor
from hpnet.client import ServerError
from hpnet.errors import BundleError, PolicyError, Uncertifiable, UnsupportedImage
from serving import TOKEN, serve


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    return toy.write_bundle(tmp_path_factory.mktemp("client") / "toy")


@pytest.fixture
def client(tmp_path, bundle):
    with serve(tmp_path, bundle=bundle) as server, Client(server.url, TOKEN) as client:
        yield client


def gist(result):
    if isinstance(result, ImageError):
        return type(result), str(result)
    return result.model_dump(exclude={"id", "policy_version", "review"})


def test_it_answers_and_fails_as_the_predictor_does(client, bundle, tmp_path):
    (path := tmp_path / "a.png").write_bytes(toy.image(0.2, 2))
    images = [toy.image(i / 80, i % 3) for i in range(80)]
    images[3:3] = [path, b"nonsense", tmp_path / "missing.png", b"", Image.new("RGB", (9, 9))]
    expected = Predictor.load(bundle, device="cpu").predict_many(images)
    assert list(map(gist, client.predict_many(iter(images)))) == list(map(gist, expected))
    assert client.predict(path, reference="7 & 8").reference == "7 & 8"
    with pytest.raises(UnsupportedImage):
        client.predict(b"nonsense")


def test_the_policy(client):
    assert client.model().classes == list(toy.CLASSES)
    assert client.set_policy(threshold=0.1, dry_run=True).threshold == 0.1
    assert client.policy().threshold == 0.5
    assert client.set_policy(target_error="2%", if_version=1).certified
    assert [entry.version for entry in client.history()] == [2, 1]
    with pytest.raises(ServerError) as stale:
        client.set_policy(threshold=0.1, if_version=1)
    assert stale.value.status == 412
    with pytest.raises(Uncertifiable) as refusal:
        client.set_policy(target_error=0.0001)
    assert refusal.value.reachable > 0.0001
    with pytest.raises(PolicyError):
        client.set_policy(threshold=2)
    with pytest.raises(BundleError):
        client.set_model("missing")


def test_a_server_that_is_not_there_is_named():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        with Client(address, retries=1) as client, pytest.raises(ServerError, match=address):
            client.model()


def test_it_does_not_load_onnx_runtime():
    code = "import sys; from hpnet import Client; sys.exit('onnxruntime' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize("stray", [b'{"classes": ["cat"]}', b"-- a note"])
def test_a_stray_file_that_looks_like_a_request_is_a_bad_image(client, stray):
    [result] = client.predict_many([stray])
    assert isinstance(result, UnsupportedImage)
