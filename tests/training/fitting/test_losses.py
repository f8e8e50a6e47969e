from math import log

import pytest
import torch

from hpnet_training.fitting.losses import classifier_loss, hardness_loss

# The classifier gives the true classes 0.7 and 0.25; the HP-Net says 0.2 and 0.9.
PROBABILITIES = torch.tensor([[0.7, 0.2, 0.1], [0.5, 0.25, 0.25]])
LABELS = torch.tensor([0, 2])
HARDNESS = torch.tensor([0.2, 0.9])


def test_equation_2():
    by_hand = -(0.2 * log(0.7) + 0.9 * log(0.25)) / 2
    assert classifier_loss(PROBABILITIES.log(), LABELS, HARDNESS).item() == pytest.approx(by_hand)


def test_equation_3():
    first = 0.7 * log(1 - 0.2) + (1 - 0.7) * log(0.2)
    second = 0.25 * log(1 - 0.9) + (1 - 0.25) * log(0.9)
    loss = hardness_loss(HARDNESS.logit(), PROBABILITIES.log(), LABELS)
    assert loss.item() == pytest.approx(-(first + second) / 2)


def test_equation_3_is_least_at_one_minus_the_true_probability():
    logit = torch.tensor([0.3, 0.75]).logit().requires_grad_()
    hardness_loss(logit, PROBABILITIES.log(), LABELS).backward()
    assert logit.grad.tolist() == pytest.approx([0, 0], abs=1e-6)


@pytest.mark.parametrize("learner", ["classifier", "hpnet"])
def test_each_loss_moves_only_its_own_network(learner):
    logits, logit = PROBABILITIES.log().requires_grad_(), HARDNESS.logit().requires_grad_()
    if learner == "classifier":
        classifier_loss(logits, LABELS, logit.sigmoid()).backward()
    else:
        hardness_loss(logit, logits, LABELS).backward()
    assert (logits.grad is None, logit.grad is None) == (learner == "hpnet", learner != "hpnet")
