"""The heads of all stages, fitted together on held-out votes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch
from onnx import ModelProto
from torch import Tensor

from hpnet.arrays import Bools, Ints
from hpnet.inference.decision import record
from hpnet.policy.records import Records
from hpnet_training.export.conversion import export
from hpnet_training.heads.familiarity import Familiarity
from hpnet_training.heads.folds import Votes
from hpnet_training.heads.looks import FirstLook, HPNetHead, RouteHead, SecondLook
from hpnet_training.heads.voters import Voter

_FOLDS = 4


@dataclass(frozen=True)
class HeldOutVotes:
    """What the heads are fitted on. The HP-Net's votes come first, and the costliest's last."""

    votes: Sequence[Votes]
    labels: Tensor
    familiarity: Familiarity
    blend: bool
    """Whether the HP-Net's votes may change a classifier's answer."""
    always_review: Bools

    def __getitem__(self, rows: Ints) -> Self:
        return replace(self, votes=[each[rows] for each in self.votes], labels=self.labels[rows])


class Cascade:
    def __init__(self, held: HeldOutVotes) -> None:
        own, votes = held.votes[0], _for_each_route(held.votes)
        self.routes = [
            SecondLook(each, held.labels, blend=held.blend or route == 0)
            for route, each in enumerate(votes)
        ]
        right = torch.stack([look.right for look in self.routes], dim=1)
        # The free route knows no more than the HP-Net, and the last has nowhere to hand on to.
        for route in range(1, len(votes) - 1):
            self.routes[route].learn_to_hand_on(
                votes[route], right & (torch.arange(len(votes)) >= route)
            )
        hardness, blend = self.routes[-1](votes[-1])["hardness"], self.routes[0].blend
        self.first = FirstLook(own.votes, own.nearest, right, hardness, blend, held.familiarity)

    def records(self, held: HeldOutVotes) -> Records:
        inputs = zip(self.routes, _for_each_route(held.votes), strict=True)
        outputs = [self.first(**vars(held.votes[0]))]
        outputs += [look(votes) for look, votes in inputs]
        seen, *said = ({name: each[name].numpy() for name in each} for each in outputs)
        return record(held.labels.numpy(), seen, said, held.always_review)

    def export(self, voters: Sequence[Voter], votes: Sequence[Votes]) -> list[ModelProto]:
        """The HP-Net's head, then each route's."""
        own, *others = ({"features": each.features.numpy()} for each in votes)
        context = {"context": votes[0].votes.numpy()}
        return [
            export(HPNetHead(voters[0], self.first), own),
            export(self.routes[0], context),
            *(
                export(RouteHead(voter, look), features | context)
                for voter, look, features in zip(voters[1:], self.routes[1:], others, strict=True)
            ),
        ]


def cross_record(
    served: HeldOutVotes, wanted: Sequence[HeldOutVotes], families: Ints
) -> list[Records]:
    """The records of each of `wanted`, each image's from a cascade that was fitted without it."""
    numbers = np.unique(families, return_inverse=True)[1] % _FOLDS
    tested = [np.flatnonzero(numbers == number) for number in np.unique(numbers)]
    every = np.arange(len(numbers))
    cascades = [
        Cascade(served[np.setdiff1d(every, rows) if len(tested) > 1 else every]) for rows in tested
    ]
    order = np.argsort(np.concatenate(tested))
    return [
        Records.join([c.records(held[rows]) for c, rows in zip(cascades, tested, strict=True)])[
            order
        ]
        for held in wanted
    ]


def _for_each_route(votes: Sequence[Votes]) -> list[Tensor]:
    """The free route has the HP-Net's votes, and every other has them behind its own."""
    context = votes[0].votes
    return [context, *(torch.cat([each.votes, context], dim=2) for each in votes[1:])]
