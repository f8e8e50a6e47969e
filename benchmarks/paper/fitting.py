"""One experiment, from initial weights to every image's scores, on the product's training loop."""

import numpy as np
import torch
from torch import nn
from torch.nn.functional import cross_entropy

from hpnet_training.bundling.records import labels_of
from hpnet_training.fitting.batches import Images
from hpnet_training.fitting.loop import Phase, fit, infer
from hpnet_training.fitting.losses import classifier_loss, hardness_loss
from hpnet_training.networks.trunks import build_trunk
from hpnet_training.recipes.paper import (
    hardness_head,
    make_realistic,
    sgd,
    standardise,
    train_jointly,
)


def conduct(experiment, data, run):
    """Train, and return arrays by name. `C`, `F` and `F'` are the classifiers of section 4.6."""
    schedule, whole = experiment.schedule, experiment.data == "imagenet"
    trunk = build_trunk(experiment.classifier, data, experiment.size, as_is=whole)
    classes = nn.Identity() if whole else nn.Linear(trunk.width, len(data.classes))
    classifier, trunks = nn.Sequential(trunk, classes), [trunk]
    if experiment.hpnet:
        judge = build_trunk(experiment.hpnet, data, experiment.size, keep_head=True, as_is=whole)
        hpnet = nn.Sequential(judge, hardness_head(judge))
        trunks.append(judge)
    train, test = (
        Images(each, labels_of(each, data.classes), [t.preprocess for t in trunks], run, True)
        for each in (data.train, data.test)
    )
    standardise(trunks, train)
    if not experiment.hpnet:
        _train_plainly(classifier, train, schedule)
        return _answers("C", classifier, test)

    def watch(epoch):
        arrays = _answers("F", classifier, test) | _hardness(hpnet, test)
        with run.saving(f"epoch-{epoch}.npz") as file:
            np.savez(file, **arrays)

    if not experiment.matched:
        (_train_sharing if experiment.shared else train_jointly)(classifier, hpnet, train, schedule)
        return _answers("F", classifier, test)

    losses = train_jointly(classifier, hpnet, train, schedule, watch)
    make_realistic(classifier, hpnet, train, schedule)
    epochs = [dict(np.load(run.work / f"epoch-{n + 1}.npz")) for n in range(schedule.epochs)]
    history = {f"{key} by epoch": np.stack([each[key] for each in epochs]) for key in epochs[0]}
    history["loss by epoch"] = losses[:, 1].numpy()
    return epochs[-1] | history | _answers("F'", classifier, test)


def _fit(name, module, loss, images, schedule):
    phase = Phase(
        name=name,
        modules=[module],
        optimisers=[sgd(module, schedule.classifier_rate)],
        losses=lambda batch: [loss(batch.views[0], batch.labels)],
        epochs=schedule.epochs,
        batch_size=schedule.batch_size,
        rate=schedule.rate,
    )
    fit(phase, images)


def _train_plainly(classifier, images, schedule):
    """C: Eq. 1, with no HP-Net."""
    classify = images.run.place(classifier)

    def loss(pixels, labels):
        return cross_entropy(classify(pixels).float(), labels)

    _fit("Training the classifier", classifier, loss, images, schedule)


def _train_sharing(classifier, hpnet, images, schedule):
    """A-A-s: both networks keep their dense layers, on the classifier's convolutions."""
    for network in (classifier, hpnet):
        network.insert(1, _cut_dense(network[0]))
    convolutions = hpnet[0] = classifier[0]
    both = images.run.place(nn.ModuleList([classifier, hpnet]))
    # SGD is linear in the gradients: one step on this sum is each loss's step at its own rate.
    ratio = schedule.hpnet_rate / schedule.classifier_rate

    def loss(pixels, labels):
        maps = convolutions(pixels)
        logits, hardness = classifier[1:](maps).float(), hpnet[1:](maps).float()
        weighted = classifier_loss(logits, labels, hardness.sigmoid())
        return weighted + ratio * hardness_loss(hardness, logits, labels)

    _fit("Training on shared convolutions", both, loss, images, schedule)


def _cut_dense(trunk):
    """Leave the trunk its convolutions, and return the layers that followed them."""
    names, layers = zip(*trunk.body.named_children(), strict=True)
    cut = next(
        index
        for index, name in enumerate(names)
        if name in ("global_pool", "pre_logits") or isinstance(layers[index], nn.Flatten)
    )
    trunk.body = nn.Sequential(*layers[:cut])
    return nn.Sequential(*layers[cut:])


class _Float32(nn.Sequential):
    """Scores in bfloat16 would be tied by the hundred."""

    def forward(self, pixels):
        with torch.autocast(pixels.device.type, enabled=False):
            return super().forward(pixels)


def _answers(name, classifier, images):
    """Each image's doubt (1 - max-softmax), and how many classes came before the true one."""
    logits = infer(_Float32(classifier), images, 0, "Classifying")
    true = logits.gather(1, torch.from_numpy(images.labels)[:, None])
    # The others' sum, since 1 - max rounds to 0 for most of MNIST.
    others = logits.softmax(dim=1).scatter(1, logits.argmax(dim=1, keepdim=True), 0)
    return {
        f"{name} rank": (~(logits < true)).sum(dim=1).numpy() - 1,
        f"{name} doubt": others.sum(dim=1).numpy(),
    }


def _hardness(hpnet, images):
    return {"hardness": infer(_Float32(hpnet), images, 1, "Scoring hardness").sigmoid().numpy()}
