from collections import Counter

import numpy as np
import onnx
import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import toy
from hpnet.certificate import BELOW_ONE
from hpnet.inference.cores import parallel_map
from hpnet.inference.model import Model
from hpnet.inference.networks import Networks
from hpnet.inference.runtime import FIXED_BATCHES
from hpnet.policy.intent import Intent
from hpnet.policy.routing import choose, visits

levels = st.integers(0, 255)
colours = st.lists(st.tuples(levels, levels, levels) | st.just((255,) * 3), min_size=1, max_size=12)
# Thresholds that equal a score exactly are where a wrong comparison would show.
thresholds = st.floats(0, 1) | levels.map(lambda n: float(np.float32(n) / np.float32(255)))
quickly = settings(max_examples=60, deadline=None, derandomize=True)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return Model.load(toy.write_bundle(tmp_path_factory.mktemp("toy") / "b", size=200), "cpu")


@pytest.fixture(scope="module", params=["two routes", "three routes", "a cascade"])
def networks(model, request):
    if request.param == "two routes":
        return model.networks
    hpnet = onnx.load_from_string(model.bundle.read("hpnet.onnx"))
    [weights] = [node for node in hpnet.graph.node if node.output == ["cheap_only"]]
    weights.attribute[0].floats[:] = [1, 0.3, 0]
    hpnet.graph.output[2].type.tensor_type.shape.dim[1].dim_value = 3
    cheap, costly = model.bundle.manifest.routes
    files, middle = {"hpnet.onnx": hpnet.SerializeToString()}, {"name": "middle", "cost": 0.3}
    if request.param == "a cascade":
        files["middle.onnx"] = toy.handing_on(model.bundle.read("costly.onnx"))
        middle["files"] = {"float32": "middle.onnx"}
    return variant(model, files, routes=(cheap, costly.model_copy(update=middle), costly))


def variant(model, files, **fields):
    manifest = model.bundle.manifest.model_copy(update=fields)
    return Networks(manifest, (toy.contents(model.bundle) | files).__getitem__, "float32")


def policy(model, threshold, price=0.0):
    return model.preview(Intent(threshold=threshold)).model_copy(update={"price": price})


def views(pixels):
    return [(np.tile(np.uint8(colour), (8, 8, 1)),) for colour in pixels]


@quickly
@given(colours, thresholds, st.floats(0, 1))
def test_the_one_rule_and_the_records_agree_with_every_decision(
    model, networks, pixels, threshold, price
):
    images, chosen = views(pixels), policy(model, threshold, price)
    ran = Counter()
    decisions = networks.decide(images, chosen, lambda name, rows, _: ran.update({name: len(rows)}))
    records = networks.record(images, np.zeros(len(images), int))
    routes = choose(records.shortfall, networks.manifest.costs, price)
    final, _ = records.along(routes)

    passed = [float(gate) <= threshold for gate in records.gate]
    _, visited = visits(records.shortfall, networks.manifest.costs, price)[passed].nonzero()
    names = [networks.manifest.routes[route].name for route in visited]
    assert ran == Counter(names, hpnet=len(images))
    for row, decision in enumerate(decisions):
        answer = decision.answer("model", chosen)
        rejected = answer.status == "rejected"
        assert rejected == (answer.hardness > answer.threshold) == (float(final[row]) > threshold)
        assert answer.hardness == (final[row] if passed[row] else records.gate[row])
        assert answer.label == (
            None if rejected else toy.CLASSES[records.answers[row, routes[row]]]
        )


@quickly
@given(colours, thresholds, st.floats(0, 1))
def test_an_image_is_decided_the_same_alone_and_in_a_batch(
    model, networks, pixels, threshold, price
):
    images, chosen = views(pixels), policy(model, threshold, price)
    for image, together in zip(images, networks.decide(images, chosen), strict=True):
        [alone] = networks.decide([image], chosen)
        assert (alone.reason, alone.route) == (together.reason, together.route)
        assert alone.guesses[0].label == together.guesses[0].label
        assert alone.hardness == pytest.approx(together.hardness)


def test_every_route_is_used(model, networks):
    images = views([(0, 10, 0), (0, 100, 0), (0, 250, 0)])
    used = {decision.route for decision in networks.decide(images, policy(model, 0.5, 0.3))}
    assert used == {route.name for route in networks.manifest.routes}


def test_an_image_that_the_hpnet_rejects_never_reaches_a_classifier(model):
    """This classifier's graph raises when it runs."""
    trap = onnx.parser.parse_model("""<ir_version: 10, opset_import: ["" : 20]>
        g (uint8[N, 9, 9, 3] image) => (float[N, 9, 9, 3] probabilities) {
            probabilities = Cast<to = 1>(image)
        }""")
    networks = variant(model, {"costly.onnx": trap.SerializeToString()})
    decisions = networks.decide(views([(200, 0, 0), (255, 255, 255)]), policy(model, 0.5))
    assert [(each.reason, each.route) for each in decisions] == [
        ("hard", None),
        ("unfamiliar", None),
    ]
    with pytest.raises(Exception, match="invalid dimensions"):
        networks.decide(views([(10, 0, 0)]), policy(model, 0.5))


def test_the_second_look_can_raise_hardness_but_not_lower_it(model):
    raised, kept = model.networks.decide(views([(51, 0, 204), (102, 0, 0)]), policy(model, 0.5))
    assert (raised.reason, raised.hardness) == ("uncertain", pytest.approx(0.8))
    assert (kept.reason, kept.hardness) == (None, pytest.approx(0.4))
    answer = raised.answer("model", policy(model, 0.5))
    assert answer.label is answer.confidence is answer.route is None
    assert answer.top == []


@pytest.mark.parametrize("amount", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize(
    ("file", "output"),
    [
        ("hpnet.onnx", "hardness"),
        ("hpnet.onnx", "shortfall"),
        ("costly.onnx", "hardness"),
        ("costly.onnx", "probabilities"),
    ],
)
def test_an_output_that_is_not_finite_fails_closed(model, file, output, amount):
    networks = variant(model, {file: toy.shifted(model.bundle.read(file), output, amount)})
    images = views([(10, 128, 0)])
    [decision] = networks.decide(images, policy(model, BELOW_ONE))
    assert decision.hardness == 1
    assert decision.reason is not None
    records = networks.record(images, np.zeros(1, int))
    assert records.hardness[0, -1] == 1
    assert np.isfinite(records.confidence).all()

    [forced] = networks.decide(images, policy(model, 1))
    answer = forced.answer("model", policy(model, 1))
    assert answer.label == toy.CLASSES[records.answers[0, -1]]
    assert np.isfinite(answer.confidence)


@pytest.mark.parametrize(
    ("threshold", "reasons"),
    [(1 - 1e-12, ["unfamiliar", "always_review", None]), (1, [None, None, None])],
)
def test_only_threshold_one_accepts_unfamiliar_and_always_reviewed_images(
    model, threshold, reasons
):
    networks = variant(model, {}, always_review=("dog",))
    images = views([(255, 255, 255), (0, 128, 0), (250, 0, 0)])
    assert [each.reason for each in networks.decide(images, policy(model, threshold))] == reasons
    hardness = networks.record(images, np.zeros(3, int)).hardness
    assert (hardness == 1).tolist() == [[True, True], [True, True], [False, False]]


def test_no_images_give_no_decisions(model):
    assert model.networks.decide([], policy(model, 0.5)) == []


def test_padding_to_a_gpus_batch_sizes_changes_no_decision(model, monkeypatch):
    bundle, policy = model.bundle, model.resolve(Intent(threshold=0.7, budget=0.5))
    monkeypatch.setitem(FIXED_BATCHES, "cpu", FIXED_BATCHES["cuda"])
    fixed = Networks(bundle.manifest, bundle.read, "float32")
    random = np.random.default_rng(0)
    batches = [
        [(np.tile(colour, (8, 8, 1)),) for colour in random.integers(256, size=(n, 3), dtype="u1")]
        for n in [1, 2, 5, 16, 17, 32, 70] * 3
    ]
    expected = [model.networks.decide(batch, policy) for batch in batches]
    assert {decision.route for decision in expected[-1]} == {None, "cheap", "costly"}

    found = parallel_map(lambda batch: fixed.decide(batch, policy), batches, 4)
    for ours, theirs in zip(found, expected, strict=True):
        assert [(d.hardness, d.reason, d.route, d.guesses[0].label) for d in ours] == [
            (pytest.approx(d.hardness), d.reason, d.route, d.guesses[0].label) for d in theirs
        ]


def test_an_image_alone_gets_more_threads_and_the_same_decision(model):
    slow = model.bundle.manifest.hpnet.model_copy(update={"milliseconds": 10})
    networks, chosen = variant(model, {}, hpnet=slow), policy(model, 0.5, 0.4)
    images = views(np.random.default_rng(0).integers(0, 256, (30, 3)))
    before = {thread.id for thread in psutil.Process().threads()}
    networks.widen(cores=3)
    assert len({thread.id for thread in psutil.Process().threads()} - before) == 2
    for image in images:
        assert networks.decide([image], chosen, alone=True) == networks.decide([image], chosen)
