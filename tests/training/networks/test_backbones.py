import numpy as np
import pytest
import torch
from torch import nn

from hpnet.errors import TrainingError
from hpnet.images.preprocess import Preprocess
from hpnet.inference.runtime import Graph
from hpnet_training.export.conversion import export
from hpnet_training.export.int8 import quantise
from hpnet_training.networks.backbones import Backbone
from hpnet_training.networks.trunks import Trunk

SHAPE = Preprocess(height=8, width=8)
IMAGES = np.random.default_rng(0).integers(100, 156, (12, 8, 8, 3), np.uint8)
BODIES = {
    "convolutions": lambda: [nn.Conv2d(3, 8, 3), nn.ReLU(), nn.Conv2d(8, 8, 3), nn.Flatten()],
    "transformer": lambda: [nn.Flatten(2), nn.Linear(64, 32), nn.LayerNorm(32), nn.Flatten()],
}


@pytest.mark.parametrize("kind", BODIES)
def test_an_int8_answer_ignores_the_rest_of_its_batch(kind):
    torch.manual_seed(0)
    trunk = Trunk(kind, nn.Sequential(*BODIES[kind]()), SHAPE)
    exported = export(trunk, {"image": IMAGES}, ["features"])
    assert b"site-packages" not in exported.SerializeToString()
    graph = Graph(quantise(exported, IMAGES).SerializeToString())
    alone = graph({"image": IMAGES[:1]})["features"]
    glaring = np.concatenate([IMAGES[:1], np.full_like(IMAGES[:3], 255)])
    assert np.array_equal(graph({"image": glaring})["features"][:1], alone)
    exact = trunk.apply_to(IMAGES[:1])
    assert 0 < np.abs(alone - exact).mean() < 0.05 * np.abs(exact).max()


@pytest.mark.parametrize(
    ("accuracy", "kept"), [(0.91, "int8"), (0.895, "int8"), (0.894, "float32")]
)
def test_int8_may_cost_half_a_point(accuracy, kept):
    backbone = Backbone("net", SHAPE, {"int8": 1, "float32": 2}, {"int8": 1, "float32": 3})
    assert backbone.vetted({"int8": accuracy, "float32": 0.9}, float).fastest == kept


def test_a_graph_that_disagrees_with_torch_is_refused():
    class Fickle(nn.Module):
        def forward(self, x):
            return x + torch.compiler.is_exporting()

    with pytest.raises(TrainingError, match="disagree on y"):
        export(Fickle(), {"x": np.ones((3, 2), np.float32)}, ["y"])


def test_each_precision_is_vetted_on_its_own():
    graphs = {"int8": 1, "float16": 2, "float32": 3}
    backbone = Backbone("net", SHAPE, graphs, {"int8": 1, "float32": 3})
    for worse in ("int8", "float16"):
        accuracies = dict.fromkeys(graphs, 0.9) | {worse: 0.89}
        assert set(backbone.vetted(accuracies, float).graphs) == set(graphs) - {worse}
    assert backbone.finite({"float16": np.ones(2)}) == backbone
    assert "float16" not in backbone.finite({"float16": np.array([1, np.inf])}).graphs
