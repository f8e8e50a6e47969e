import numpy as np
import pytest
import torch
from torch import nn

from hpnet.errors import TrainingError
from hpnet.images.preprocess import Preprocess
from hpnet.inference.runtime import Graph
from hpnet_training.export import int8
from hpnet_training.export.conversion import export
from hpnet_training.networks.backbones import likeness, quantised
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
    graph = Graph(quantised(exported, IMAGES).SerializeToString())
    alone = graph({"image": IMAGES[:1]})["features"]
    glaring = np.concatenate([IMAGES[:1], np.full_like(IMAGES[:3], 255)])
    assert np.array_equal(graph({"image": glaring})["features"][:1], alone)
    exact = trunk.apply_to(IMAGES[:1])
    assert 0 < np.abs(alone - exact).mean() < 0.05 * np.abs(exact).max()


def test_a_layer_with_outliers_is_spared_and_the_features_survive():
    class Spike(nn.Module):
        def forward(self, tokens):
            return torch.cat([1e4 * tokens[:, :1], tokens[:, 1:]], dim=1)

    torch.manual_seed(0)
    layers = [nn.Flatten(2), nn.LayerNorm(64), nn.Linear(64, 32), Spike(), nn.Linear(32, 32)]
    trunk = Trunk("spiky", nn.Sequential(*layers, nn.LayerNorm(32), nn.Flatten()), SHAPE)
    exported, exact = export(trunk, {"image": IMAGES}, ["features"]), trunk.apply_to(IMAGES)

    def alike(graph):
        return likeness(Graph(graph.SerializeToString())({"image": IMAGES})["features"], exact)

    assert alike(int8.with_own_ranges(exported, [])) < 0.8
    assert alike(quantised(exported, IMAGES)) > 0.99


def test_a_graph_that_disagrees_with_torch_is_refused():
    class Fickle(nn.Module):
        def forward(self, x):
            return x + torch.compiler.is_exporting()

    with pytest.raises(TrainingError, match="disagree on y"):
        export(Fickle(), {"x": np.ones((3, 2), np.float32)}, ["y"])
