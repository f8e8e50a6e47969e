"""The heads put together as a bundle's stages. docs/reference/bundles.md names their outputs."""

import torch
from torch import Tensor, nn

from hpnet_training.bundling.aurc import aurc
from hpnet_training.heads.chooser import Chooser
from hpnet_training.heads.familiarity import Familiarity
from hpnet_training.heads.judgement import Blend, Judge, answer_of, log_odds
from hpnet_training.heads.voters import Voter

GATE_TOLERANCE = 1.01
"""How much the HP-Net's early rejections may raise the held-out AURC."""


Outputs = dict[str, Tensor]


class SecondLook(nn.Module):
    """A route's answer and hardness from all votes so far. The route's own vote comes first."""

    def __init__(self, votes: Tensor, labels: Tensor, blend: bool) -> None:
        """Without `blend`, the other votes judge the route's own answer and don't change it."""
        super().__init__()
        self.blend_answers = blend
        self.blend = Blend(votes, labels)
        logits, odds, beliefs, answer = self._consider(votes)
        self.right = logits.argmax(dim=1) == labels
        self.judge = Judge(odds, beliefs, answer, wrong=~self.right)
        self.chooser: Chooser | None = None

    def learn_to_hand_on(self, votes: Tensor, right: Tensor) -> None:
        """`right` has a column for each route, and is false for those cheaper than this one."""
        self.chooser = Chooser(_doubts(*self._consider(votes)[1:3]), right)

    def _consider(self, votes: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        blended = self.blend(votes)
        logits = blended if self.blend_answers else votes[:, :, 0]
        answer = answer_of(logits)
        beliefs = log_odds(votes, answer[:, :, None])
        return logits, log_odds(blended, answer), beliefs, answer

    def forward(self, votes: Tensor) -> Outputs:
        logits, odds, beliefs, answer = self._consider(votes)
        said = {
            "probabilities": logits.softmax(dim=1),
            "hardness": self.judge(odds, beliefs, answer).sigmoid(),
            "unblended": votes[:, :, 0].softmax(dim=1),
        }
        return said | ({"shortfall": self.chooser(_doubts(odds, beliefs))} if self.chooser else {})


def _doubts(odds: Tensor, others: Tensor) -> Tensor:
    return torch.cat([odds[:, None], others / 4], dim=1)


class FirstLook(nn.Module):
    """The HP-Net's hardness, choice of route and verdict on familiarity."""

    def __init__(
        self,
        votes: Tensor,
        nearest: Tensor,
        right: Tensor,
        hardness: Tensor,
        blend: Blend,
        familiarity: Familiarity,
    ) -> None:
        """`right` says which routes are right on each image, and `hardness` is the costliest's."""
        super().__init__()
        self.blend, self.familiarity = blend, familiarity
        _, odds, others, answer = self._consider(votes, nearest)
        self.judge = Judge(odds, others, answer, wrong=~right[:, -1])
        self.chooser = Chooser(
            _doubts(odds, others), right, handing_on=range(1, right.shape[1] - 1)
        )
        doubt = self.judge(odds, others, answer)
        self.caution = _least_caution(doubt, hardness, ~right[:, -1])

    def _consider(self, votes: Tensor, nearest: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        logits = self.blend(votes)
        answer = answer_of(logits)
        others = torch.cat([log_odds(votes, answer[:, :, None]), 20 * nearest[:, None]], dim=1)
        return logits, log_odds(logits, answer), others, answer

    def forward(self, features: Tensor, votes: Tensor, nearest: Tensor) -> Outputs:
        logits, odds, others, answer = self._consider(votes, nearest)
        return {
            "hardness": (self.judge(odds, others, answer) - self.caution).sigmoid(),
            "unfamiliar": self.familiarity(features, nearest),
            "shortfall": self.chooser(_doubts(odds, others)),
            "context": votes,
            "hints": logits.softmax(dim=1),
        }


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

    def forward(self, features: Tensor) -> Outputs:
        seen: Outputs = self.look(features, *self.voter(features))
        return seen


class RouteHead(nn.Module):
    def __init__(self, voter: Voter, look: SecondLook) -> None:
        super().__init__()
        self.voter, self.look = voter, look

    def forward(self, features: Tensor, context: Tensor) -> Outputs:
        said: Outputs = self.look(torch.cat([self.voter.votes(features), context], dim=2))
        return said
