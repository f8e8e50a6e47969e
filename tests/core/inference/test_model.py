import numpy as np
import onnx
import pytest
from PIL import Image

import toy
from hpnet.bundle.files import Bundle, pack, records_file
from hpnet.errors import BundleError
from hpnet.inference import known_answers, runtime
from hpnet.inference.model import Model
from hpnet.inference.networks import Networks
from hpnet.inference.runtime import FIXED_BATCHES, ONLY_ON


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    path = tmp_path_factory.mktemp("toy") / "bundle"
    return Bundle.open(toy.write_bundle(path, size=100, precisions=("int8", "float32")))


@pytest.fixture
def load(source, tmp_path):
    """Loads the bundle with another HP-Net for some precisions, but the same known answers."""

    def load(**graphs):
        files = toy.contents(source) | {f"{name}.onnx": graph for name, graph in graphs.items()}
        files[records_file("float32", "calibration")] = pack(
            vars(source.evidence("float32").calibration[:70])
        )
        stage = source.manifest.hpnet
        stage = stage.model_copy(update={"files": stage.files | {p: f"{p}.onnx" for p in graphs}})
        manifest = source.manifest.model_copy(update={"hpnet": stage})
        return Model.load(Bundle.write(tmp_path / "bundle", manifest, files).path, "cpu")

    return load


def off_by(source, amount):
    return toy.shifted(source.read("hpnet.onnx"), "hardness", amount)


def test_rounding_differences_keep_the_preferred_precision(source, load):
    model = load(int8=off_by(source, 1e-4))
    assert (model.networks.precision, len(model.evidence.calibration)) == ("int8", 100)


@pytest.mark.parametrize("amount", [0.3, np.nan])
def test_other_answers_fall_back_to_float32_and_its_records(source, load, caplog, amount):
    model = load(int8=off_by(source, amount))
    assert (model.networks.precision, len(model.evidence.calibration)) == ("float32", 70)
    assert "The int8 files" in caplog.text


def test_int8_that_does_not_run_falls_back_too(load):
    assert load(int8=b"not for this runtime").networks.precision == "float32"


def test_other_answers_in_every_precision_are_refused(source, load):
    with pytest.raises(BundleError, match=r"`hpnet calibrate \S+ DATA --out NEW --device cpu`"):
        load(int8=off_by(source, 0.3), float32=off_by(source, 0.05))


def test_a_bundle_that_does_not_run_at_all_says_so(load):
    with pytest.raises(BundleError, match="ONNX Runtime can't run the bundle"):
        load(int8=b"no", float32=b"no")


def test_the_check_covers_the_decoder(source, monkeypatch):
    resize = Image.Image.resize
    monkeypatch.setattr(
        Image.Image,
        "resize",
        lambda *args, **kwargs: resize(*args, **kwargs).point(lambda v: v // 2),
    )
    with pytest.raises(BundleError, match="hpnet calibrate"):
        Model.load(source.path, "cpu")


def test_float16_is_served_only_on_its_device_and_falls_back(tmp_path, monkeypatch, caplog):
    with monkeypatch.context() as patch:
        patch.setitem(ONLY_ON, "float16", "cpu")
        path = toy.write_bundle(tmp_path / "b", size=20, precisions=("float16", "float32"))
        assert Model.load(path, "cpu").networks.precision == "float16"

        bundle, name = Bundle.open(path), known_answers.answers_file("float16")
        others = pack({key: known + 3 for key, known in bundle.arrays(name).items()})
        Bundle.write(tmp_path / "off", bundle.manifest, toy.contents(bundle) | {name: others})
        assert Model.load(tmp_path / "off", "cpu").networks.precision == "float32"
        assert "The float16 files" in caplog.text
    assert Model.load(path, "cpu").networks.precision == "float32"


@pytest.mark.parametrize("faulty", [*FIXED_BATCHES["cuda"], None])
def test_every_fixed_batch_size_must_give_the_known_answers(source, faulty, monkeypatch):
    model = onnx.load_from_string(off_by(source, 0))
    fault = onnx.parser.parse_graph(f"""g () => () {{
        size = Shape(unshifted)
        faulty = Constant<value_int = {faulty or 0}>()
        struck = Equal(size, faulty)
        error = Cast<to = 1>(struck)
        hardness = Add(unshifted, error)
    }}""")
    del model.graph.node[-2:]
    model.graph.node.extend(fault.node)
    files = toy.contents(source) | {"hpnet.onnx": model.SerializeToString()}
    monkeypatch.setitem(FIXED_BATCHES, "cpu", FIXED_BATCHES["cuda"])
    networks = Networks(source.manifest, files.__getitem__, "float32")
    assert known_answers.agree(source, networks) == (faulty is None)


@pytest.fixture
def gpu_without_kernels(monkeypatch):
    """Sessions for CUDA open, and give every node to the CPU."""
    monkeypatch.setattr(runtime, "_cuda_fault", lambda: None)
    monkeypatch.setattr(runtime, "provider", lambda *_: ("CPUExecutionProvider", {}))


@pytest.fixture
def quantised(source, tmp_path):
    model = onnx.load_from_string(source.read("costly.onnx"))
    product = onnx.parser.parse_graph("""g () => (int32[N, 8, 8, 1] product) {
        weights = Constant<value = uint8[3, 1] {1, 2, 3}>()
        product = MatMulInteger(image, weights)
    }""")
    model.graph.node.extend(product.node)
    model.graph.output.extend(product.output)
    files = toy.contents(source) | {"costly.onnx": model.SerializeToString()}
    Bundle.write(tmp_path / "quantised", source.manifest, files)
    return tmp_path / "quantised"


def test_a_network_that_the_gpu_leaves_to_the_cpu_is_served_as_cpu(quantised, gpu_without_kernels):
    assert Model.load(quantised, "auto").networks.device == "cpu"


def test_asking_for_cuda_names_the_operator_that_it_lacks(quantised, gpu_without_kernels):
    with pytest.raises(BundleError, match="no kernels for MatMulInteger in costly"):
        Model.load(quantised, "cuda")


def test_light_operators_on_the_cpu_do_not_give_up_the_gpu(source, gpu_without_kernels):
    assert Model.load(source.path, "auto").networks.device == "cuda"
