"""The default recipe: a small HP-Net that knows the classes, then a cascade of classifiers.

Everything that judges an answer is fitted on held-out predictions, because a network is nearly
always right about its own training images. docs/reference/training.md explains each part.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial

import numpy as np

from hpnet.policy.promises import check_classes
from hpnet_training.bundling.budget import MOST_LOST, Planner
from hpnet_training.bundling.manifest import Trained, costs_of, precisions_of
from hpnet_training.bundling.precisions import vetted
from hpnet_training.datasets import Dataset
from hpnet_training.heads.cascade import Cascade, cross_record
from hpnet_training.networks.backbones import Backbone
from hpnet_training.progress import say
from hpnet_training.recipes import lineup
from hpnet_training.recipes.voting import Voting
from hpnet_training.run import Run
from hpnet_training.wrapping.classifier import wrap

TWICE_AS_FAST = 0.02
"""The coverage that half the time is worth, among chains that answer about as much."""


def train(
    dataset: Dataset, planner: Planner, run: Run, built: lineup.Lineup | None = None
) -> Trained:
    """`built` are the networks, if the caller has them already."""
    config = planner.config
    wrapped = wrap(dataset, config, run) if config.wraps else None
    classes, aliases = (wrapped.classes, wrapped.aliases) if wrapped else (dataset.classes, {})
    check_classes(config.policy.promises, classes)
    planner = replace(planner, classes=classes)
    chains = (built or lineup.build(dataset, config, run, wrapped)).chains()
    voting = Voting(dataset, classes, aliases, chains, config, run)

    chain = _fastest(chains, voting, planner)
    while fewer := _without_harmful_graph(chain, voting, planner):
        chain = [fewer[0], *sorted(fewer[1:], key=lambda route: route.time)]

    served, precisions = voting.held_out(chain), precisions_of(chain)
    each = [voting.held_out(chain, precision) for precision in precisions]
    validation = cross_record(served, each, voting.families)
    return Trained(
        classes=classes,
        aliases=aliases,
        backbones=[chain[0], None, *chain[1:]],
        heads=cache(partial(Cascade(served).export, voting.voters(chain), served.votes)),
        validation=dict(zip(precisions, validation, strict=True)),
        held_out=voting.samples,
    )


def _fastest(chains: Sequence[list[Backbone]], voting: Voting, planner: Planner) -> list[Backbone]:
    """Of those that answer about as much as the best at their default budgets, the fastest."""
    if len(chains) == 1:
        return chains[0]
    records = [Cascade(held).records(held) for held in map(voting.held_out, chains)]
    promises, coverage, times = planner.promises(records[0]), [], []
    for chain, own in zip(chains, records, strict=True):
        costs = costs_of([None, *chain[1:]])
        budget = planner.budget(own, costs)
        coverage.append(planner.worth(own, costs, budget, promises)[0])
        times.append(chain[0].time + budget * chain[-1].time)
    able = np.array(coverage) >= max(coverage) - MOST_LOST
    chosen = int(np.argmax(np.where(able, coverage - TWICE_AS_FAST * np.log2(times), -np.inf)))
    names = (f"{b.name} at {b.preprocess.width}x{b.preprocess.height}" for b in chains[chosen])
    say(f"Of {len(chains)} chains, this one is kept: {', then '.join(names)}.")
    return chains[chosen]


def _without_harmful_graph(
    chain: list[Backbone], voting: Voting, planner: Planner
) -> list[Backbone] | None:
    cascade, rows = Cascade(voting.held_out(chain)), voting.compared
    return vetted(
        chain,
        [{p: voting.features(each, p)[rows] for p in each.graphs} for each in chain],
        lambda precision: cascade.records(voting.held_out(chain, precision)[rows]),
        costs_of([None, *chain[1:]]),
        planner,
    )
