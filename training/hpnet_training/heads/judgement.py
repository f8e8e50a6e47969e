"""Combining votes, and judging whether the answer is wrong. Fitted on held-out predictions only."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from hpnet_training.heads.logistic import Logistic, minimise

_MOST_VOTES = 500_000
"""With hundreds of classes, a share of the images is enough to fit a blend's few weights."""


class Blend(nn.Module):
    """A positive weight for each voter, which also makes the sum's softmax well calibrated."""

    def __init__(self, votes: Tensor, labels: Tensor) -> None:
        super().__init__()
        self.log_weights = nn.Parameter(torch.zeros(votes.shape[2]))
        step = math.ceil(len(labels) / max(_MOST_VOTES // votes.shape[1], 1000))
        votes, labels = votes[::step].contiguous(), labels[::step]

        def loss() -> Tensor:
            # The penalty keeps the weights finite when no held-out answer is wrong.
            penalty = self.log_weights.square().sum() / 8
            return F.cross_entropy(self(votes), labels) + penalty / len(labels)

        minimise(self, loss)

    def forward(self, votes: Tensor) -> Tensor:
        # On faint votes the line search takes steps so long that the weights would overflow.
        return votes @ (self.log_weights.clamp(max=12).exp() / votes.shape[2])


def answer_of(logits: Tensor) -> Tensor:
    """The likeliest class, one-hot."""
    return (logits.argmax(dim=1, keepdim=True) == torch.arange(logits.shape[1])).float()


def log_odds(logits: Tensor, answer: Tensor) -> Tensor:
    """log p / (1 - p) for the one-hot answer. Unlike p, it doesn't round to 1 on easy images."""
    others = logits - 1e6 * answer
    return (logits * answer).sum(dim=1) - others.logsumexp(dim=1)


class Judge(nn.Module):
    """The log-odds that an answer is wrong: the blend's own doubt, corrected by other signals."""

    def __init__(self, odds: Tensor, others: Tensor, answer: Tensor, wrong: Tensor) -> None:
        super().__init__()
        # Each class gets an offset of its own only as far as it has the images to learn one.
        self.class_scale = 2.5 * min(len(answer) / answer.shape[1] / 200, 1) ** 0.5
        prior = torch.stack([odds, -odds], dim=1) / 2
        signals = self._signals(odds, others, answer)
        self.correction = Logistic(signals, wrong.long(), 2, variance=0.04, prior=prior)

    def _signals(self, odds: Tensor, others: Tensor, answer: Tensor) -> Tensor:
        return torch.cat([odds[:, None], others / 4, self.class_scale * answer], dim=1)

    def forward(self, odds: Tensor, others: Tensor, answer: Tensor) -> Tensor:
        right, wrong = self.correction(self._signals(odds, others, answer)).unbind(dim=1)
        result: Tensor = wrong - right - odds
        return result
