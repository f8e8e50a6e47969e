"""Which networks are trained on which data, and for how long."""

from dataclasses import dataclass, replace

from hpnet_training.recipes.paper import FROM_SCRATCH, MIT67, MNIST

LENET, KERAS, VGG, RESNET = "lenet5", "kerasnet", "vgg16.tv_in1k", "resnet50.tv_in1k"
TITLES = {LENET: "LeNet5", KERAS: "kerasNet", VGG: "VGG16", RESNET: "ResNet50"}
DATA_TITLES = {
    "mnist": "MNIST",
    "fashion": "Fashion-MNIST",
    "flowers": "Flowers",
    "mit67": "MIT67",
    "imagenet": "ImageNet",
}

IMAGENET = replace(MIT67, epochs=5, decay_every=1)
SCHEDULES = {
    "mnist": MNIST,
    "fashion": MNIST,
    "flowers": MIT67,
    "mit67": MIT67,
    "imagenet": IMAGENET,
}


@dataclass(frozen=True)
class Experiment:
    data: str
    classifier: str
    hpnet: str | None = None
    shared: bool = False
    tuned: bool = False
    """With the warm-up and Adam of `hpnet train --recipe paper`, and not the paper's settings."""
    epochs: int | None = None
    """None is the paper's number."""
    size: int | None = None
    """None is the network's own."""

    @property
    def name(self):
        """The paper's notation, A-B(-s), after the data set."""
        networks = [name.partition(".")[0] for name in (self.classifier, self.hpnet) if name]
        return "-".join([self.data, *networks, *["s"] * self.shared, *["tuned"] * self.tuned])

    @property
    def title(self):
        networks = [TITLES[name] for name in (self.classifier, self.hpnet) if name]
        pair = "-".join([*networks, *["s"] * self.shared])
        return ", ".join([DATA_TITLES[self.data], pair, *["tuned"] * self.tuned])

    @property
    def top(self):
        """An answer is right if the true class is among so many."""
        return 5 if self.data == "imagenet" else 1

    @property
    def alone(self):
        return Experiment(self.data, self.classifier)

    @property
    def matched(self):
        return self.hpnet == self.classifier and not self.shared

    @property
    def schedule(self):
        schedule = FROM_SCRATCH if self.tuned else SCHEDULES[self.data]
        # Flowers has half of MIT67's images, and keeps VGG16's smaller batches.
        if self.classifier == RESNET and self.data != "flowers":
            schedule = replace(schedule, batch_size=64)
        # Eq. 2 scales a pair's steps down by hardness. At the full 0.1, kerasNet alone collapses.
        if not self.hpnet and self.classifier in (LENET, KERAS):
            schedule = replace(schedule, classifier_rate=0.02)
        return replace(schedule, epochs=self.epochs or schedule.epochs)


def _photos(data):
    """The rows of Table 1 for MIT67 and ImageNet."""
    rows = [Experiment(data, VGG, RESNET), Experiment(data, RESNET, VGG)]
    for each in (RESNET, VGG):
        rows += [Experiment(data, each), Experiment(data, each, each, shared=True)]
        rows += [Experiment(data, each, each)]
    return rows


# The epochs are what two CPU cores afford in a few hours.
EXPERIMENTS = [
    Experiment("mnist", LENET, epochs=30),
    Experiment("mnist", KERAS, epochs=10),
    Experiment("mnist", LENET, KERAS, epochs=10),
    Experiment("mnist", KERAS, LENET, epochs=10),
    Experiment("mnist", LENET, LENET),
    Experiment("mnist", KERAS, KERAS, shared=True, epochs=10),
    Experiment("mnist", KERAS, KERAS, epochs=10),
    Experiment("mnist", LENET, LENET, tuned=True, epochs=30),
    Experiment("mnist", KERAS, KERAS, tuned=True, epochs=20),
    Experiment("fashion", KERAS, epochs=30),
    Experiment("fashion", KERAS, KERAS, tuned=True, epochs=18),
    Experiment("flowers", RESNET, epochs=3, size=112),
    Experiment("flowers", RESNET, RESNET, epochs=3, size=112),
    *_photos("mit67"),
    *_photos("imagenet"),
]
