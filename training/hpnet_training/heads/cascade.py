"""The heads of all stages, fitted together on held-out votes."""

from collections.abc import Sequence

import torch
from onnx import ModelProto
from torch import Tensor

from hpnet.arrays import Bools
from hpnet.inference.decision import record
from hpnet.policy.records import Records
from hpnet_training.export.conversion import export
from hpnet_training.heads.familiarity import Familiarity
from hpnet_training.heads.folds import Votes
from hpnet_training.heads.looks import FirstLook, HPNetHead, RouteHead, Said, SecondLook, Seen
from hpnet_training.heads.voters import Voter


class Cascade:
    """`votes` are always the HP-Net's, then each classifier's from cheapest to costliest."""

    def __init__(
        self, votes: Sequence[Votes], labels: Tensor, familiarity: Familiarity, blend_answers: bool
    ) -> None:
        own = votes[0]
        self.routes = [
            SecondLook(each, labels, blend_answers=route == 0 or blend_answers)
            for route, each in enumerate(_for_each_route(votes))
        ]
        blend, said = self.routes[0].blend, self._said(votes)
        self.first = FirstLook(own.votes, own.nearest, labels, said, blend, familiarity)

    def records(self, votes: Sequence[Votes], labels: Tensor, always_review: Bools) -> Records:
        seen, *said = (
            {name: tensor.numpy() for name, tensor in outputs._asdict().items()}
            for outputs in (self.first(**vars(votes[0])), *self._said(votes))
        )
        return record(labels.numpy(), seen, said, always_review)

    def export(self, voters: Sequence[Voter], votes: Sequence[Votes]) -> list[ModelProto]:
        """The HP-Net's head, then each route's."""
        own, *others = ({"features": each.features.numpy()} for each in votes)
        context = {"context": votes[0].votes.numpy()}
        return [
            export(HPNetHead(voters[0], self.first), own, Seen._fields),
            export(self.routes[0], context, Said._fields),
            *(
                export(RouteHead(voter, look), features | context, Said._fields)
                for voter, look, features in zip(voters[1:], self.routes[1:], others, strict=True)
            ),
        ]

    def _said(self, votes: Sequence[Votes]) -> list[Said]:
        return [look(each) for look, each in zip(self.routes, _for_each_route(votes), strict=True)]


def _for_each_route(votes: Sequence[Votes]) -> list[Tensor]:
    """The free route has the HP-Net's votes, and every other has them behind its own."""
    context = votes[0].votes
    return [context, *(torch.cat([each.votes, context], dim=2) for each in votes[1:])]
