"""The data sets, split as the paper splits them: every image that isn't a test image trains."""

from dataclasses import dataclass

from timm.data import ImageNetInfo

from hpnet.bundle.provenance import Split
from hpnet.errors import DatasetError
from hpnet_training.datasets.samples import Files, Sample
from hpnet_training.datasets.sources import list_images


@dataclass(frozen=True)
class Data:
    classes: list[str]
    train: list[Sample]
    test: list[Sample]
    # What `build_trunk` asks of a data set: the paper's inputs are square, and LeNet5's are grey.
    longest = width = height = 28
    levels = None
    grey = True


def read(name, root):
    if name == "mit67":
        train, test = (_listed(root, f"{split}Images.txt") for split in ("Train", "Test"))
    else:
        entries = list_images(root).entries
        held = Split.CALIBRATION if name == "imagenet" else Split.TEST  # ImageNet's is val/
        train, test = (
            [
                Sample(each.name, each.label, 0, each.origin)
                for each in entries
                if each.split == split
            ]
            for split in (Split.TRAIN, held)
        )
    if not (train and test):
        raise DatasetError(f"{root} needs both training and test images, laid out as {name} is.")
    labels = {sample.label for sample in train + test}
    if name != "imagenet":
        return Data(sorted(labels), train, test)
    # The pretrained networks keep their 1000-way layer, so the order of its classes holds.
    synsets = ImageNetInfo().label_names()
    if unknown := labels - set(synsets):
        raise DatasetError(f"ImageNet's folders have names like n01440764, not {min(unknown)}.")
    return Data(synsets, train, test)


def _listed(root, name):
    """MIT67's split lists have a line such as `bakery/a.jpg` for each file under Images/."""
    lines = filter(None, map(str.strip, (root / name).read_text("utf-8-sig").splitlines()))
    return [Sample(line, line.partition("/")[0], 0, Files(root / "Images")) for line in lines]
