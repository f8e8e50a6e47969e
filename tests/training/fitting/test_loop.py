import math
import socket
import subprocess
import sys

import pytest
import torch
from torch import nn

from hpnet.images.preprocess import Preprocess
from hpnet_training import datasets
from hpnet_training.bundling.records import labels_of
from hpnet_training.fitting import loop
from hpnet_training.fitting.batches import Images
from hpnet_training.networks.trunks import Trunk
from hpnet_training.run import Run
from serving import HPNET, eventually
from shapes import figures, hpnet, write_classes


def fit(work, data, *, side=28, batch_size=8, stop_at=None, optimiser=torch.optim.Adam):
    run = Run.start(work, "cpu", 0)
    shape = Preprocess(height=side, width=side, channels=1)
    layers = [
        nn.Flatten(),
        nn.Linear(side * side, 8),
        nn.BatchNorm1d(8),
        nn.Dropout(),
        nn.Linear(8, 2),
    ]
    network = Trunk("net", nn.Sequential(*layers), shape)
    sizes = []

    def losses(batch):
        if len(sizes) == stop_at:
            raise KeyboardInterrupt
        sizes.append(len(batch.labels))
        return [nn.functional.cross_entropy(network(batch.views[0]).float(), batch.labels)]

    phase = loop.Phase(
        name="test",
        modules=[network],
        optimisers=[optimiser(network.parameters())],
        losses=losses,
        epochs=3,
        batch_size=batch_size,
        rate=lambda done: 1 - done / 3,
    )
    means = loop.fit(phase, Images(data.train, labels_of(data.train, data.classes), [shape], run))
    return network.state_dict() | {"losses": means}, sizes


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return datasets.load(write_classes(tmp_path_factory.mktemp("data"), {"a": 25, "b": 25}))


@pytest.mark.parametrize("side", [28, 72])
def test_a_resumed_run_ends_with_the_same_weights_and_losses(tmp_path, data, monkeypatch, side):
    monkeypatch.setattr(loop, "SECONDS_BETWEEN_CHECKPOINTS", 0)
    whole, steps = fit(tmp_path / "whole", data, side=side)
    with pytest.raises(KeyboardInterrupt):
        fit(tmp_path / "cut", data, side=side, stop_at=4)
    resumed, rest = fit(tmp_path / "cut", data, side=side)
    assert len(rest) == len(steps) - 4
    assert all(torch.equal(whole[name], resumed[name]) for name in whole)


def test_another_optimiser_starts_afresh(tmp_path, data):
    _, first = fit(tmp_path, data, optimiser=torch.optim.SGD)
    _, second = fit(tmp_path, data, optimiser=torch.optim.Adam)
    assert second == first


def test_the_losses_start_near_chance_and_fall(tmp_path, data):
    [first], _, [last] = fit(tmp_path, data)[0]["losses"].tolist()
    chance = math.log(len(data.classes))
    assert first == pytest.approx(chance, rel=0.5)
    assert last < first


@pytest.mark.parametrize("spare", [-1, 100])
def test_no_batch_has_one_image(tmp_path, data, spare):
    _, sizes = fit(tmp_path, data, batch_size=len(data.train) + spare)
    assert min(sizes) > 1
    assert sum(sizes) == 3 * len(data.train)


def test_training_resumes_after_a_kill(tmp_path):
    folder = write_classes(tmp_path / "data", {"a": 60, "b": 60})
    command = ["train", folder, "--out", tmp_path / "b", "--recipe", "paper", "--epochs", "60"]
    command += ["--classifier", "lenet5", "--no-int8"]
    with subprocess.Popen([*HPNET, *command], stderr=subprocess.DEVNULL) as process:
        eventually(lambda: list(tmp_path.glob(".b.work/*/*.pt")), 120)
        process.kill()
    assert not (tmp_path / "b").exists()
    assert "resuming after" in hpnet(*command).stderr
    assert (tmp_path / "b" / "manifest.json").exists()
    assert not (tmp_path / ".b.work").exists()


def test_two_processes_train_one_bundle(tmp_path):
    folder = write_classes(tmp_path / "data", {"a": 150, "b": 150})
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2"]
    command += ["--master-addr", "127.0.0.1", "--master-port", str(port), "-m", "hpnet_cli"]
    command += ["train", folder, "--out", tmp_path / "b", "--epochs", "4", "--no-int8"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    assert done.stderr.count("Wrote the bundle") == 1
    assert "Training in 2 processes" in done.stderr
    assert figures("evaluate", tmp_path / "b", folder)["accuracy"] > 0.85
