"""Regularised logistic regression as a torch module, so that what is fitted is what is exported."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor, nn


def minimise(module: nn.Module, loss: Callable[[], Tensor]) -> None:
    """Fit the module's parameters to a smooth loss on all the data, then freeze them."""
    optimiser = torch.optim.LBFGS(
        module.parameters(),
        max_iter=100,
        history_size=10,
        tolerance_change=1e-6,
        line_search_fn="strong_wolfe",
    )

    def closure() -> Tensor:
        optimiser.zero_grad()
        value = loss()
        value.backward()  # type: ignore[no-untyped-call]
        return value

    with torch.enable_grad():
        optimiser.step(closure)  # type: ignore[no-untyped-call]
    module.requires_grad_(False)


class Logistic(nn.Module):
    mean: Tensor

    def __init__(
        self,
        signals: Tensor,
        labels: Tensor,
        classes: int,
        *,
        variance: float,
        weights: Tensor | None = None,
        prior: Tensor | None = None,
    ) -> None:
        """`variance` is the Gaussian prior's on each coefficient, and `weights` are the classes'.

        With `prior` logits it learns only a correction to them, which stays small on little data.
        """
        super().__init__()
        self.register_buffer("mean", signals.mean(dim=0))
        self.slopes = nn.Parameter(torch.zeros(signals.shape[1], classes))
        self.bias = nn.Parameter(torch.zeros(classes))

        def loss() -> Tensor:
            logits = self(signals) if prior is None else prior + self(signals)
            penalty = self.slopes.square().sum() / variance + self.bias.square().sum() / 25
            misfit = F.cross_entropy(logits, labels, weights, reduction="sum")
            return (misfit + penalty / 2) / len(labels)

        minimise(self, loss)

    def forward(self, signals: Tensor) -> Tensor:
        return (signals - self.mean) @ self.slopes + self.bias
