"""What a recipe hands over, and how that becomes a manifest and its ONNX files."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import get_args

from onnx import ModelProto
from pydantic import JsonValue
from pydantic_core import to_jsonable_python

from hpnet.bundle.manifest import Manifest, Precision, Route, Stage
from hpnet.policy.intent import DEFAULT, Intent
from hpnet.policy.records import Records
from hpnet_training.bundling.budget import Planner
from hpnet_training.config import Config
from hpnet_training.datasets import Sample
from hpnet_training.export.graphs import chain
from hpnet_training.networks.backbones import Backbone


@dataclass(frozen=True, kw_only=True)
class Trained:
    classes: tuple[str, ...]
    aliases: dict[str, str] = field(default_factory=dict)
    backbones: Sequence[Backbone | None]
    """The HP-Net's, then the routes' from cheapest to costliest. None reads only the context."""
    heads: Callable[[], Sequence[ModelProto]]
    """Exporting takes longer than fitting, and the learner drops most models unserved."""
    validation: Mapping[Precision, Records]
    """Predictions for `held_out`, each made without having trained on that image."""
    held_out: Sequence[Sample]


def precisions_of(backbones: Sequence[Backbone]) -> tuple[Precision, ...]:
    return tuple(p for p in get_args(Precision) if any(p in each.graphs for each in backbones))


def costs_of(routes: Sequence[Backbone | None]) -> list[float]:
    times = [each.time if each else 0 for each in routes]
    return [round(time / times[-1], 3) for time in times]


def assemble(trained: Trained, planner: Planner) -> tuple[Manifest, dict[str, bytes]]:
    config = planner.config
    precisions = tuple(trained.validation)
    files: dict[str, bytes] = {}

    def stage(name: str, backbone: Backbone | None, head: ModelProto) -> Stage:
        if backbone is None:
            files[f"{name}.onnx"] = head.SerializeToString()
            names = dict.fromkeys(precisions, f"{name}.onnx")
            return Stage(name=name, network="hpnet", preprocess=None, files=names, milliseconds=0)
        for precision, graph in backbone.graphs.items():
            files[f"{name}-{precision}.onnx"] = chain(graph, head).SerializeToString()
        return Stage(
            name=name,
            network=backbone.name,
            preprocess=backbone.preprocess,
            files={each: f"{name}-{backbone.served(each)}.onnx" for each in precisions},
            milliseconds=backbone.time,
        )

    names = ["hpnet", *_route_names(len(trained.backbones) - 1)]
    hpnet, *stages = map(stage, names, trained.backbones, trained.heads())
    costs = costs_of(trained.backbones[1:])
    planner = replace(planner, classes=trained.classes)
    budget = planner.budget(trained.validation[precisions[0]], costs)
    manifest = Manifest(
        classes=trained.classes,
        aliases=trained.aliases,
        hpnet=hpnet,
        routes=tuple(Route(**vars(s), cost=cost) for s, cost in zip(stages, costs, strict=True)),
        precisions=precisions,
        always_review=config.always_review,
        policy=DEFAULT.updated(config.policy).updated(Intent(budget=budget)),
        training=_settings(config),
    )
    return manifest, files


def _route_names(count: int) -> list[str]:
    middle = ["middle"] if count == 3 else [f"middle-{i}" for i in range(1, count - 1)]
    return ["cheap", *middle, "costly"] if count > 1 else ["costly"]


def _settings(config: Config) -> dict[str, JsonValue]:
    """How the bundle was trained, without the paths of the machine that trained it."""
    kept = vars(config) | {"classifiers": [Path(name).name for name in config.classifiers]}
    kept |= {name: value.name for name, value in kept.items() if isinstance(value, Path)}
    return {name: to_jsonable_python(value) for name, value in kept.items() if name != "policy"}
