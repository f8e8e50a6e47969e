"""What a person can ask of a training run."""

from dataclasses import dataclass, field
from pathlib import Path

from hpnet.errors import TrainingError
from hpnet.policy.intent import Intent

RECIPES = ("default", "paper")
TIMM = "timm/"
"""Before a timm model's name, as on the Hugging Face Hub, it keeps the model's own head."""

_FROM_TORCH = 'call torch.onnx.export(model.eval(), (torch.zeros(1, 3, 224, 224),), "model.onnx")'
_EXPORTS = {
    **dict.fromkeys(
        [".pt", ".pth", ".ckpt", ".bin"],
        f'{_FROM_TORCH} with its input\'s size, or model.export(format="onnx") in Ultralytics',
    ),
    **dict.fromkeys([".pkl", ".pickle", ".joblib"], f"use skl2onnx or, for torch, {_FROM_TORCH}"),
    **dict.fromkeys([".h5", ".hdf5", ".keras"], 'call model.export("model.onnx", format="onnx")'),
}


@dataclass(frozen=True, kw_only=True)
class Config:
    """What is None is chosen from the data and the machine."""

    recipe: str = "default"
    policy: Intent = field(default_factory=Intent)
    classifiers: tuple[str, ...] = ()
    """Names of networks, an ONNX file, or a model of transformers. Each becomes a route."""
    hpnet: str | None = None
    size: int | None = None
    """The side of the networks' input, in pixels."""
    epochs: int | None = None
    fine_tune: bool | None = None
    """Whether pretrained trunks learn too, or only the heads on their features."""
    always_review: tuple[str, ...] = ()
    group_by: str | None = None
    """What shows that images are related. By default the data's columns, folders and names."""
    labels: Path | None = None
    """The classes of a classifier that is wrapped as it is, one a line, in its output order."""
    preprocess: Path | None = None
    """How a wrapped ONNX file wants its input, where the file itself doesn't say."""
    blend: bool = False
    """Let the HP-Net's class head change a wrapped classifier's answers."""
    int8: bool | None = None
    """Whether to try INT8. By default every network but a wrapped one."""
    thorough: bool = False
    """Add a large last route, to leave fewer images to people."""
    seed: int = 0

    def __post_init__(self) -> None:
        for name in self.classifiers:
            if how := _EXPORTS.get(Path(name).suffix.lower()):
                raise TrainingError(
                    f"hpnet doesn't open {name}, since loading such a file can run any code. Load "
                    f"it where it was trained, and export it to ONNX: {how}. Then give that "
                    "file. For a model of transformers, give its folder."
                )
        paper = self.recipe == "paper"
        faults = {
            f"--recipe is default or paper, not {self.recipe!r}.": self.recipe not in RECIPES,
            "--epochs is at least 1.": self.epochs is not None and self.epochs < 1,
            "--size is from 24 to 1024.": self.size is not None and not 24 <= self.size <= 1024,
            "--seed is not negative.": self.seed < 0,
            "The paper's recipe trains one classifier, with no routing or wrapping.": paper
            and (len(self.classifiers) > 1 or self.wraps or self.policy.budget not in (None, 1)),
            "--thorough picks the default recipe's classifiers itself.": self.thorough
            and (paper or bool(self.classifiers)),
            "The paper's recipe always fine-tunes.": paper and self.fine_tune is False,
            "--preprocess describes an ONNX --classifier.": self.preprocess and not self.own_file,
            "--size can't change a Hugging Face model's input.": self.size
            and self.from_transformers,
            "--labels or your own model means exactly one --classifier, kept as it is.": self.wraps
            and len(self.classifiers) != 1,
        }
        for message, fault in faults.items():
            if fault:
                raise TrainingError(message)

    @property
    def own_file(self) -> bool:
        return any(name.lower().endswith(".onnx") for name in self.classifiers)

    @property
    def from_transformers(self) -> bool:
        names = [name for name in self.classifiers if not name.startswith(TIMM)]
        found = any("/" in name or Path(name, "config.json").is_file() for name in names)
        return found and not self.own_file

    @property
    def wraps(self) -> bool:
        own_head = any(name.startswith(TIMM) for name in self.classifiers)
        return self.own_file or self.from_transformers or own_head or self.labels is not None
