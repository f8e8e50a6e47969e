"""The heads put together as the stages of a bundle, with the outputs that docs/bundles.md names."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from hpnet_training.figures import aurc
from hpnet_training.heads.chooser import Chooser
from hpnet_training.heads.familiarity import Familiarity
from hpnet_training.heads.judgement import Blend, Judge, answer_of, log_odds
from hpnet_training.heads.voters import Voter

GATE_TOLERANCE = 1.01
"""How much the HP-Net's early rejections may raise the held-out AURC."""


class Said(NamedTuple):
    probabilities: Tensor
    hardness: Tensor
    unblended: Tensor


class Seen(NamedTuple):
    hardness: Tensor
    unfamiliar: Tensor
    shortfall: Tensor
    context: Tensor
    hints: Tensor


class SecondLook(nn.Module):
    """A route's answer and hardness from all votes so far. The route's own vote comes first."""

    def __init__(self, votes: Tensor, labels: Tensor, *, blend_answers: bool) -> None:
        super().__init__()
        self.blend_answers = blend_answers
        self.blend = Blend(votes, labels)
        logits, odds, beliefs, answer = self._consider(votes)
        self.judge = Judge(odds, beliefs, answer, wrong=logits.argmax(dim=1) != labels)

    def _consider(self, votes: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        blended = self.blend(votes)
        logits = blended if self.blend_answers else votes[:, :, 0]
        answer = answer_of(logits)
        beliefs = log_odds(votes, answer[:, :, None])
        return logits, log_odds(blended, answer), beliefs, answer

    def forward(self, votes: Tensor) -> Said:
        logits, *signals = self._consider(votes)
        hardness = self.judge(*signals).sigmoid()
        return Said(logits.softmax(dim=1), hardness, votes[:, :, 0].softmax(dim=1))


class FirstLook(nn.Module):
    """The HP-Net's hardness, choice of route and verdict on familiarity."""

    def __init__(
        self,
        votes: Tensor,
        nearest: Tensor,
        labels: Tensor,
        routes: list[Said],
        blend: Blend,
        familiarity: Familiarity,
    ) -> None:
        """`routes` is what each route said about the same held-out images."""
        super().__init__()
        self.blend, self.familiarity = blend, familiarity
        right = torch.stack([said.probabilities.argmax(dim=1) == labels for said in routes], dim=1)
        _, odds, others, answer = self._consider(votes, nearest)
        self.judge = Judge(odds, others, answer, wrong=~right[:, -1])
        self.chooser = Chooser(torch.cat([odds[:, None], others / 4], dim=1), right)
        doubt = self.judge(odds, others, answer)
        self.caution = _least_caution(doubt, routes[-1].hardness, ~right[:, -1])

    def _consider(self, votes: Tensor, nearest: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        logits = self.blend(votes)
        answer = answer_of(logits)
        others = torch.cat([log_odds(votes, answer[:, :, None]), 20 * nearest[:, None]], dim=1)
        return logits, log_odds(logits, answer), others, answer

    def forward(self, features: Tensor, votes: Tensor, nearest: Tensor) -> Seen:
        logits, odds, others, answer = self._consider(votes, nearest)
        return Seen(
            hardness=(self.judge(odds, others, answer) - self.caution).sigmoid(),
            unfamiliar=self.familiarity(features, nearest),
            shortfall=self.chooser(torch.cat([odds[:, None], others / 4], dim=1)),
            context=votes,
            hints=logits.softmax(dim=1),
        )


def _least_caution(doubt: Tensor, hardness: Tensor, wrong: Tensor) -> float:
    """How far to lower the HP-Net's log-odds so that it rejects what the second look would."""

    def area(caution: float) -> float:
        return aurc(hardness.maximum((doubt - caution).sigmoid()).numpy(), wrong.numpy())

    allowed = GATE_TOLERANCE * area(torch.inf)
    caution = 6.0
    while caution > 0 and area(caution - 0.25) <= allowed:
        caution -= 0.25
    return caution


class HPNetHead(nn.Module):
    def __init__(self, voter: Voter, look: FirstLook) -> None:
        super().__init__()
        self.voter, self.look = voter, look

    def forward(self, features: Tensor) -> tuple[Tensor, ...]:
        return tuple(self.look(features, *self.voter.vote(features)))


class RouteHead(nn.Module):
    def __init__(self, voter: Voter, look: SecondLook) -> None:
        super().__init__()
        self.voter, self.look = voter, look

    def forward(self, features: Tensor, context: Tensor) -> tuple[Tensor, ...]:
        return tuple(self.look(torch.cat([self.voter.vote(features)[0], context], dim=2)))
