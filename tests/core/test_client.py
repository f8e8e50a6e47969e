import pickle
import socket
import subprocess
import sys
from http import HTTPStatus

import pytest
from PIL import Image

import toy
from hpnet import Client, HpnetError, ImageError, Predictor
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


def test_the_model_is_described(client):
    assert client.model().classes == list(toy.CLASSES)


def test_a_dry_run_leaves_the_policy(client):
    before, tried = client.policy().threshold, 0.1
    assert client.set_policy(threshold=tried, dry_run=True).threshold == tried
    assert client.policy().threshold == before != tried


def test_a_change_comes_first_in_the_history(client):
    first, changed = 1, 2
    assert client.set_policy(target_error="2%", if_version=first).certified
    assert [entry.version for entry in client.history()] == [changed, first]


def test_a_change_to_a_stale_version_is_refused(client):
    client.set_policy(target_error="2%")
    with pytest.raises(ServerError) as stale:
        client.set_policy(threshold=0.1, if_version=1)
    assert stale.value.status == HTTPStatus.PRECONDITION_FAILED


def test_a_target_out_of_reach_says_what_is_reachable(client):
    target = 0.0001
    with pytest.raises(Uncertifiable) as refusal:
        client.set_policy(target_error=target)
    assert refusal.value.reachable > target


def test_a_threshold_above_one_is_refused(client):
    with pytest.raises(PolicyError):
        client.set_policy(threshold=2)


def test_a_missing_bundle_is_refused(client):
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


def test_an_address_that_answers_with_a_page_is_named(client):
    with Client(f"{client.url}/docs?") as astray, pytest.raises(ServerError, match="the address"):
        astray.model()


def test_a_malformed_address_is_refused():
    with pytest.raises(HpnetError, match="is not an address"):
        Client("localhost:80OO")


@pytest.mark.parametrize("error", [ServerError("refused", 401), Uncertifiable("too few", 0.05)])
def test_an_error_can_come_back_from_another_process(error):
    back = pickle.loads(pickle.dumps(error))
    assert (type(back), str(back), vars(back)) == (type(error), str(error), vars(error))
