import json

import numpy as np
import pytest
import torch
import transformers

from dataset_files import photo
from hpnet.errors import TrainingError
from hpnet.images import decode, read
from hpnet_training.config import Config
from hpnet_training.wrapping import hugging_face

NAMES = ("tulip", "daisy", "rose")
CONFIG = {
    "embedding_size": 8,
    "hidden_sizes": [8],
    "depths": [1],
    "id2label": dict(enumerate(NAMES)),
}


def saved(folder, processor="ViT", head="ForImageClassification", **settings):
    torch.manual_seed(0)
    model = getattr(transformers, f"ResNet{head}")(transformers.ResNetConfig(**CONFIG)).eval()
    processor = getattr(transformers, f"{processor}ImageProcessor")(**settings)
    for part in (model, processor):
        part.save_pretrained(folder)
    return model, processor


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("ViT", {}),  # squashes
        ("ConvNext", {"size": {"shortest_edge": 224}}),  # crops by a share
        ("ConvNext", {"size": {"shortest_edge": 384}}),  # has that share too, but squashes
        ("DeiT", {}),  # squashes, then crops
        ("MobileViT", {"size": {"shortest_edge": 288}}),  # takes blue first
        ("EfficientNet", {"size": {"height": 96, "width": 96}, "resample": 3}),  # normalises twice
    ],
)
def test_the_model_gets_the_pixels_that_its_own_processor_gives(tmp_path, kind, settings):
    model, processor = saved(tmp_path, kind, **settings)
    trunk, classes = hugging_face.load(str(tmp_path))
    picture, given = photo(1, (500, 375)), {}
    trunk.body.model.register_forward_pre_hook(lambda m, a, kw: given.update(kw), with_kwargs=True)
    logits = trunk.apply_to(np.stack(decode(read(picture), [trunk.preprocess])))
    own = processor(images=picture, return_tensors="pt")["pixel_values"]
    assert (given["pixel_values"] - own).abs().mean() < 0.03 * own.std()
    assert logits == pytest.approx(model(own).logits.detach().numpy(), abs=0.01)
    assert classes == NAMES


def test_a_model_without_a_trained_head_is_refused(tmp_path):
    saved(tmp_path, head="Model")
    with pytest.raises(TrainingError, match="no trained head"):
        hugging_face.load(str(tmp_path))


def test_pickled_weights_are_not_opened(tmp_path):
    saved(tmp_path)
    (tmp_path / "model.safetensors").rename(tmp_path / "pytorch_model.bin")
    with pytest.raises(TrainingError, match="save_pretrained"):
        hugging_face.load(str(tmp_path))


def test_code_that_comes_with_a_model_is_not_run(tmp_path):
    saved(tmp_path)
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    classes = {"AutoConfig": "own.Config", "AutoModelForImageClassification": "own.Model"}
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "own", "auto_map": classes}))
    with pytest.raises(TrainingError, match="custom code"):
        hugging_face.load(str(tmp_path))
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("file", "advice"),
    [
        *((f"runs/best.{end}", "torch.onnx.export") for end in ("pt", "PTH", "ckpt")),
        ("model.pkl", "skl2onnx"),
        *((f"model.{end}", 'format="onnx"') for end in ("h5", "keras")),
    ],
)
def test_a_pickled_file_is_told_how_to_export(file, advice):
    with pytest.raises(TrainingError, match=advice):
        Config(classifiers=(file,))
