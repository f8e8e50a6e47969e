import base64
from contextlib import closing

import numpy as np
import pytest
import tritonclient.http as triton
from tritonclient.utils import InferenceServerException

import toy


@pytest.fixture
def client(server):
    with closing(triton.InferenceServerClient(server.url.removeprefix("http://"))) as client:
        yield client


def tensor(*images):
    images_in = triton.InferInput("image", [len(images)], "BYTES")
    images_in.set_data_from_numpy(np.array(images, dtype=object))
    return [images_in]


def test_health_and_metadata(client):
    assert client.is_server_live() and client.is_server_ready()
    assert client.is_model_ready("hpnet") and client.is_model_ready("hpnet", "1")
    assert not client.is_model_ready("other")
    assert "binary_tensor_data" in client.get_server_metadata()["extensions"]
    assert client.get_model_metadata("hpnet")["inputs"][0]["datatype"] == "BYTES"


def test_jpegs_are_accepted_and_rejected(client):
    images = [toy.image(0.1, 1, format="JPEG"), toy.image(0.9, format="JPEG"), b"nonsense"]
    result = client.infer("hpnet", tensor(*images), request_id="seven")
    assert result.as_numpy("status").tolist() == [b"accepted", b"rejected", b"error"]
    assert result.as_numpy("label").tolist() == [b"dog", b"", b""]
    assert result.as_numpy("hardness") == pytest.approx([0.1, 0.9, 1], abs=0.02)
    assert result.get_response()["id"] == "seven"


def test_chosen_outputs_in_either_form(client):
    outputs = [triton.InferRequestedOutput("label", False), triton.InferRequestedOutput("hardness")]
    result = client.infer("hpnet", tensor(toy.image(0.2, 2)), "1", outputs)
    assert result.as_numpy("label").tolist() == ["bird"]
    assert result.as_numpy("hardness") == pytest.approx([0.2])
    assert result.as_numpy("status") is None


def test_errors_reach_the_client(client):
    with pytest.raises(InferenceServerException, match="PDF"):
        client.infer("hpnet", tensor(b"%PDF-1.7"))
    with pytest.raises(InferenceServerException, match="404"):
        client.infer("other", tensor(toy.image()))


def test_plain_json(server):
    data = [[base64.b64encode(toy.image()).decode()]]
    body = {"inputs": [{"name": "x", "datatype": "BYTES", "shape": [1, 1], "data": data}]}
    outputs = server.http.post("/v2/models/hpnet/infer", json=body).json()["outputs"]
    assert {each["name"]: each["data"] for each in outputs}["label"] == ["cat"]
