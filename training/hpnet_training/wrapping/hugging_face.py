"""An image classifier of transformers, by its name on the Hugging Face Hub or from its folder."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from huggingface_hub import snapshot_download
from PIL import Image
from torch import Tensor, nn

from hpnet.errors import TrainingError, need_extra
from hpnet.images import Pixels
from hpnet.policy.promises import class_name
from hpnet_training.networks.trunks import Trunk
from hpnet_training.wrapping.descriptions import distinct, explained
from hpnet_training.wrapping.processors import Processing


class _Logits(nn.Module):
    def __init__(self, model: nn.Module, processing: Processing) -> None:
        super().__init__()
        self.model, self.order, self.margin = model, processing.order, processing.margin

    def extra_repr(self) -> str:
        """The cache of exports tells networks apart by this text and by their weights."""
        return f"{self.order}, {self.margin}, {self.model.config}"

    def forward(self, image: Tensor) -> Tensor:
        if self.margin:
            image = image[:, :, self.margin : -self.margin, self.margin : -self.margin]
        if self.order != sorted(self.order):
            image = image[:, self.order]
        logits: Tensor = self.model(pixel_values=image).logits
        return logits


def load(name: str) -> tuple[Trunk, tuple[str, ...]]:
    """The model behind its own preprocessing, and its classes. No code or pickle of it is run."""
    need_extra("transformers", ["transformers"], f"The classifier {name}", TrainingError)
    from transformers import AutoImageProcessor, AutoModelForImageClassification

    folder = _folder(name)
    with explained(f"Can't use {name}"):
        model, loading = AutoModelForImageClassification.from_pretrained(
            folder,
            trust_remote_code=False,
            use_safetensors=True,
            dtype=torch.float32,
            output_loading_info=True,
        )
        if loading["missing_keys"] or model.config.num_labels < 2:
            raise ValueError("it has no trained head that chooses among classes")
        processor: Any = AutoImageProcessor.from_pretrained(folder, trust_remote_code=False)

        def process(picture: Pixels) -> Any:
            batch = processor(images=Image.fromarray(picture), return_tensors="pt")
            return np.asarray(batch["pixel_values"][0])

        bilinear = getattr(processor, "resample", None) == Image.Resampling.BILINEAR
        own = Processing.of(process, "bilinear" if bilinear else "bicubic")
        trunk = Trunk(Path(name).name, _Logits(model, own), own.preprocess, own.mean, own.deviation)
    return trunk, distinct([class_name(model.config.id2label[i]) for i in range(trunk.width)])


def _folder(name: str) -> Path:
    if not (folder := Path(name).expanduser()).is_dir():
        with explained(f"{name} is no folder, and can't be fetched from the Hugging Face Hub"):
            folder = Path(snapshot_download(name, allow_patterns=["*.json", "*.safetensors"]))
    if not any(folder.glob("*.safetensors")):
        raise TrainingError(
            f"{name} has no .safetensors file, and hpnet opens no pickle, which can run code. If "
            "you trust the model, load it and its image processor in transformers, call "
            "save_pretrained(FOLDER) on both, and give that folder."
        )
    return folder
