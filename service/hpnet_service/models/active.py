"""One model under one policy."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal, Self

from hpnet.inference.model import Model
from hpnet.policy.intent import Intent
from hpnet.policy.resolving import Policy
from hpnet.schemas import AlarmNotice, ModelInfo, PolicyEntry, PolicyState, RouteInfo
from hpnet_service.models.untrained import Untrained

_NO_PROMISE = "A preview promises nothing. The bound on the error is worked out when it is applied."


@dataclass(frozen=True, slots=True, eq=False)
class ActiveModel:
    """Replaced whole and never changed, so a request that holds one sees no change halfway."""

    model: Model
    policy: Policy
    version: int

    @classmethod
    def of(cls, entry: PolicyEntry, model: Model) -> Self:
        return cls(model, entry.resolved[model.networks.precision], entry.version)

    def matches(self, entry: PolicyEntry) -> bool:
        """The version alone can't tell: a database restored from a backup gives it out again."""
        theirs = entry.version, entry.model, entry.resolved.get(self.model.networks.precision)
        return theirs == (self.version, self.model.bundle.id, self.policy)

    def state(self, alarm: AlarmNotice | None) -> PolicyState:
        promise = self.policy.guarantee
        if alarm and self.policy.promises:
            promise = f"Audits contradict this promise: {promise[0].lower()}{promise[1:]}"
        return self._state(self.model, self.policy, promise)

    def info(self, alarm: AlarmNotice | None) -> ModelInfo:
        return _info(self.model, self.state(alarm), alarm)

    def preview(self, change: Intent) -> PolicyState:
        return self._state(self.model, self.model.preview(self.policy.intent.updated(change)), None)

    def preview_swap(self, model: Model, policy: Policy) -> ModelInfo:
        return _info(model, self._state(model, policy, None), None)

    def entry(
        self, action: Literal["start", "policy", "model"], who: str, bundle: str, pinned: Intent
    ) -> PolicyEntry:
        precision = self.model.networks.precision
        return PolicyEntry(
            version=self.version,
            at=datetime.now(UTC),
            who=who,
            action=action,
            model=self.model.bundle.id,
            bundle=bundle,
            intent=self.policy.intent,
            threshold=self.policy.threshold,
            precision=precision,
            resolved={precision: self.policy},
            pinned=pinned,
        )

    def _state(self, model: Model, policy: Policy, guarantee: str | None) -> PolicyState:
        """Only a preview has no guarantee."""
        return PolicyState(
            model=model.bundle.id,
            version=self.version,
            dry_run=guarantee is None,
            guarantee=guarantee,
            **policy.model_dump(exclude={"price"}),
        )


def _info(model: Model, state: PolicyState, alarm: AlarmNotice | None) -> ModelInfo:
    manifest = model.bundle.manifest
    return ModelInfo(
        id=model.bundle.id,
        classes=list(manifest.classes),
        trained=not isinstance(model, Untrained),
        device=model.networks.device,
        precision=model.networks.precision,
        hpnet=manifest.hpnet.network,
        routes=[RouteInfo.model_validate(r, from_attributes=True) for r in manifest.routes],
        policy=state,
        guarantee=state.guarantee or _NO_PROMISE,
        alarm=alarm,
    )
