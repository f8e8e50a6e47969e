"""A learner that dies, wherever in a round that happens."""

import signal
import subprocess
import sys
from dataclasses import replace

import pytest

from hpnet.bundle.files import Bundle
from hpnet_learning import attempts, rounds
from hpnet_learning.learner import Learner
from hpnet_service.models.history import History

KILLED_IN_TRAINING = """
import signal, sys
from hpnet_learning import learner, lease
from hpnet_service.settings import Settings

lease.SECONDS = 1
learner.Trainer = lambda: lambda *_: signal.raise_signal(signal.SIGKILL)
learner.forever(Settings(data_dir=sys.argv[1], models_dir=sys.argv[2]))
"""


def crash(*_, **__):
    raise OSError("No space left on device")


@pytest.fixture
def ready(site):
    """With enough labels for a first model, and images that wait for it."""
    site.send(200)
    site.label(160)
    return site


def confidence_of(site):
    path = site.queue.settings.models_dir / site.status["rounds"][-1]["bundle"]
    return Bundle.open(path).evidence("float32").delta


def test_a_process_that_is_killed_in_training_loses_no_label_and_no_confidence(ready, tmp_path):
    labels, folders = ready.labels, [tmp_path / "data", tmp_path / "models"]
    killed = subprocess.run([sys.executable, "-c", KILLED_IN_TRAINING, *folders], timeout=120)
    assert killed.returncode == -signal.SIGKILL
    assert ready.labels == labels and ready.status["due"]
    with ready.learner.lease.held():
        assert ready.step() == "promoted"
    assert confidence_of(ready) == attempts.delta_of(1)


def test_a_crash_before_the_test_spends_no_confidence(ready):
    dying = Learner(ready.queue, lambda *given: replace(ready.train(*given), export=crash))
    with pytest.raises(OSError, match="No space"), dying.lease.held():
        dying.step()
    assert ready.step() == "promoted"
    assert confidence_of(ready) == attempts.delta_of(1)


@pytest.mark.parametrize("step", [(rounds, "write_bundle"), (History, "append")])
def test_a_test_that_broke_off_stays_paid_for_and_is_taken_again(ready, monkeypatch, step):
    with monkeypatch.context() as patch:
        patch.setattr(*step, crash)
        with pytest.raises(OSError, match="No space"):
            ready.learner.step()
    assert ready.step() == "promoted"
    assert confidence_of(ready) == attempts.delta_of(2)


def test_a_lasting_fault_does_not_use_up_the_confidence(ready, monkeypatch):
    monkeypatch.setattr(rounds, "write_bundle", crash)
    for _ in range(2):
        with pytest.raises(OSError, match="No space"):
            ready.learner.step()
    assert ready.step() is None and ready.learner.look().tests == 2
