"""The losses of Wang and Vasconcelos, "Towards Realistic Predictors", as batch means."""

import torch.nn.functional as F
from torch import Tensor


def classifier_loss(logits: Tensor, labels: Tensor, hardness: Tensor) -> Tensor:
    """Eq. 2: cross-entropy that weighs each image by its hardness."""
    return (hardness.detach() * F.cross_entropy(logits, labels, reduction="none")).mean()


def hardness_loss(hardness_logit: Tensor, logits: Tensor, labels: Tensor) -> Tensor:
    """Eq. 3: least where hardness equals one minus the classifier's belief in the true class."""
    p_true = logits.detach().softmax(dim=1).gather(1, labels[:, None])[:, 0]
    return F.binary_cross_entropy_with_logits(hardness_logit, 1 - p_true)
