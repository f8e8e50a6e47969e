"""What a recipe hands over, and how that becomes a manifest and its ONNX files."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import get_args

from onnx import ModelProto

from hpnet.bundle.manifest import Manifest, Precision, Route, Stage
from hpnet.policy.intent import Intent
from hpnet.policy.records import Records
from hpnet_training.datasets import Sample
from hpnet_training.export.graphs import chain
from hpnet_training.networks.backbones import Backbone


@dataclass(frozen=True)
class Part:
    """One stage: a head, on the features of a backbone or on the HP-Net's context alone."""

    backbone: Backbone | None
    head: ModelProto


@dataclass(frozen=True, kw_only=True)
class Trained:
    classes: tuple[str, ...]
    aliases: dict[str, str] = field(default_factory=dict)
    hpnet: Part
    routes: Sequence[Part]
    """From cheapest to costliest."""
    validation: Mapping[Precision, Records]
    """Predictions for `held_out`, each made without having trained on that image."""
    held_out: Sequence[Sample]


def precisions_of(backbones: Sequence[Backbone]) -> tuple[Precision, ...]:
    return tuple(p for p in get_args(Precision) if any(p in each.graphs for each in backbones))


def assemble(trained: Trained, policy: Intent) -> tuple[Manifest, dict[str, bytes]]:
    precisions = tuple(trained.validation)
    files: dict[str, bytes] = {}

    def stage(name: str, part: Part) -> Stage:
        if (backbone := part.backbone) is None:
            files[f"{name}.onnx"] = part.head.SerializeToString()
            names = dict.fromkeys(precisions, f"{name}.onnx")
            return Stage(name=name, network="hpnet", preprocess=None, files=names, milliseconds=0)
        for precision, graph in backbone.graphs.items():
            files[f"{name}-{precision}.onnx"] = chain(graph, part.head).SerializeToString()
        return Stage(
            name=name,
            network=backbone.name,
            preprocess=backbone.preprocess,
            files={each: f"{name}-{backbone.served(each)}.onnx" for each in precisions},
            milliseconds=round(backbone.milliseconds[backbone.fastest], 3),
        )

    stages = list(map(stage, _route_names(len(trained.routes)), trained.routes))
    most = stages[-1].milliseconds
    manifest = Manifest(
        classes=trained.classes,
        aliases=trained.aliases,
        hpnet=stage("hpnet", trained.hpnet),
        routes=tuple(Route(**vars(s), cost=round(s.milliseconds / most, 3)) for s in stages),
        precisions=precisions,
        policy=policy,
    )
    return manifest, files


def _route_names(count: int) -> list[str]:
    middle = ["middle"] if count == 3 else [f"middle-{i}" for i in range(1, count - 1)]
    return ["cheap", *middle, "costly"] if count > 1 else ["costly"]
