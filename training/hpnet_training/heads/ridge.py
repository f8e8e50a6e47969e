"""Kernel ridge regression onto the classes, once for each set of rows that is left out."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor
from torch.nn.functional import one_hot

RIDGE = 0.1


def exact(similar: Tensor, labels: Tensor, classes: int, left_out: Sequence[Tensor]) -> Tensor:
    """A weight for every row, given how `similar` all pairs are. One inverse serves all masks."""
    similar.diagonal().add_(RIDGE)
    inverse = torch.cholesky_inverse(torch.linalg.cholesky(similar))
    whole = inverse @ (one_hot(labels, classes) - 1 / classes)

    def without(out: Tensor) -> Tensor:
        rows = inverse[out]
        change: Tensor = rows.T @ torch.linalg.solve(rows[:, out], whole[out])
        return (whole - change) * ~out[:, None]

    return torch.stack([without(out) for out in left_out])


def spanned(
    similar: Callable[[Tensor], Tensor],
    landmarks: Tensor,
    labels: Tensor,
    classes: int,
    left_out: Sequence[Tensor],
) -> Tensor:
    """A weight for every landmark (Nystrom's method). `similar` compares some rows with them.

    The sums are taken once, and each mask's rows are taken out of them again. The large arrays are
    reused, because a new one for each mask leaves a gigabyte of holes in the heap.
    """
    size = len(landmarks)
    weights = torch.empty(len(left_out), size, classes)
    system, part, factor = torch.zeros(3, size, size, dtype=torch.float64).mT

    def add(rows: Tensor, to: Tensor, sign: int) -> Tensor:
        moments = torch.zeros(classes, size, dtype=torch.float64)
        for some in torch.split(rows.nonzero()[:, 0], 256):
            block = similar(some).double()
            to.addmm_(block.T, block, alpha=sign)
            moments.index_add_(0, labels[some], block, alpha=sign)
        return (moments - moments.mean(dim=0)).T

    system.add_(similar(landmarks), alpha=RIDGE)
    system.diagonal().add_(1e-3 * RIDGE)  # for landmarks that coincide
    moments = add(torch.ones(len(labels), dtype=torch.bool), system, 1)
    for index, out in enumerate(left_out):
        kept = moments + add(out, part.copy_(system), -1)
        # A new image is no landmark. One that is would be judged by its own, noisy weight.
        gone = out[landmarks]
        part[gone], part[:, gone], kept[gone] = 0, 0, 0
        part.diagonal()[gone] = 1
        torch.linalg.cholesky(part, out=factor)
        half = torch.linalg.solve_triangular(factor, kept, upper=False)
        weights[index] = torch.linalg.solve_triangular(factor.T, half, upper=True)
    return weights
