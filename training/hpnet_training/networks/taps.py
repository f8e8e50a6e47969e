"""Reading more of a network's forward pass than its last vector."""

from typing import Any

import torch
from timm.models.vision_transformer import VisionTransformer
from torch import Tensor, nn


class Taps(nn.Module):
    """The pooled output, then summaries of the last and of two earlier feature maps, end to end.

    The earlier maps know textures and flaws that the last has learnt to ignore, and cost nothing.
    """

    def __init__(self, body: Any) -> None:
        super().__init__()
        self.body = body
        self._transformer = isinstance(body, VisionTransformer)
        depth = len(body.blocks) if self._transformer else 0
        self._maps = [depth // 2 - 1, 3 * depth // 4 - 1, depth - 1] if self._transformer else 3

    def parts(self, image: Tensor) -> list[Tensor]:
        layout, across = ("NLC", (1,)) if self._transformer else ("NCHW", (2, 3))
        last, maps = self.body.forward_intermediates(
            image, indices=self._maps, norm=True, output_fmt=layout
        )
        pooled = self.body.forward_head(last, pre_logits=True)
        means = [each.mean(dim=across) for each in maps]
        if self._transformer:  # a small flaw shows in a few patches, and drowns in their mean
            return [pooled, *means, maps[-1].amax(dim=across)]
        # Most convolutional networks pool their last map by its mean themselves.
        return [pooled, *(means[:-1] if pooled.shape[1] == maps[-1].shape[1] else means)]

    def forward(self, image: Tensor) -> Tensor:
        return torch.cat(self.parts(image), dim=1)


class PoolingTaps(nn.Module):
    """A small network's output, then the mean of each channel after each of its poolings.

    Its last layer tells only the classes apart, and sees one of them in anything. The earlier ones
    still show that a picture is of another kind.
    """

    def __init__(self, body: nn.Module) -> None:
        super().__init__()
        self.layers = nn.ModuleList(body.children())

    def parts(self, image: Tensor) -> list[Tensor]:
        seen, means = image, []
        for layer in self.layers:
            seen = layer(seen)
            if isinstance(layer, nn.MaxPool2d):
                means.append(seen.mean(dim=(2, 3)))
        return [seen, *means]

    def forward(self, image: Tensor) -> Tensor:
        return torch.cat(self.parts(image), dim=1)
