"""One model under one policy."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal

from hpnet.intent import Change
from hpnet.model import Model
from hpnet.policy import Policy
from hpnet.wire import ModelInfo, PolicyEntry, PolicyState, RouteInfo


@dataclass(frozen=True, slots=True, eq=False)
class Serving:
    """Replaced whole and never changed, so a request that holds one sees no change halfway."""

    model: Model
    policy: Policy
    version: int

    def matches(self, entry: PolicyEntry) -> bool:
        """The version alone can't tell: a database restored from a backup gives it out again."""
        ours = self.version, self.model.bundle.id, self.policy.intent
        return ours == (entry.version, entry.model, entry.intent)

    def state(self) -> PolicyState:
        return self._state(self.policy, dry_run=False)

    def preview(self, change: Change) -> PolicyState:
        return self._state(self.model.preview(self.policy.intent.updated(change)), dry_run=True)

    def info(self) -> ModelInfo:
        manifest = self.model.bundle.manifest
        return ModelInfo(
            id=self.model.bundle.id,
            classes=list(manifest.classes),
            device=self.model.networks.device,
            precision=self.model.networks.precision,
            hpnet=manifest.hpnet.network,
            routes=[RouteInfo.model_validate(r, from_attributes=True) for r in manifest.routes],
            policy=self.state(),
            guarantee=self.policy.guarantee,
        )

    def entry(
        self, action: Literal["start", "policy", "model"], who: str, bundle: str
    ) -> PolicyEntry:
        return PolicyEntry(
            version=self.version,
            at=datetime.now(UTC),
            who=who,
            action=action,
            model=self.model.bundle.id,
            bundle=bundle,
            intent=self.policy.intent,
            threshold=self.policy.threshold,
        )

    def _state(self, policy: Policy, dry_run: bool) -> PolicyState:
        return PolicyState(
            model=self.model.bundle.id,
            version=self.version,
            dry_run=dry_run,
            guarantee=None if dry_run else policy.guarantee,
            **policy.model_dump(exclude={"price"}),
        )
