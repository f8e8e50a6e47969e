import numpy as np

from hpnet_training import datasets
from hpnet_training.heads.folds import Folds
from hpnet_training.networks.backbones import Backbone, spread_over_classes
from shapes import write_classes


def test_reviewed_images_are_fitted_and_never_held_out(tmp_path):
    data = write_classes(tmp_path / "data", {"a": 40, "b": 40})
    reviewed = write_classes(tmp_path / "reviewed", {"a": 10, "b": 10}, first=100)
    folds = Folds.of(datasets.load(data, reviewed=[reviewed]), [Backbone("frozen", None, {}, {})])
    from_review = [len(sample.name) == len("a/100.png") for sample in folds.samples]
    assert sum(from_review) == 20
    assert (folds.numbers < 0).tolist() == from_review


def test_a_rare_class_survives_thinning():
    labels = np.repeat([0, 1, 2], [50_000, 30, 50_000])
    assert np.bincount(labels[spread_over_classes(labels, 1000)]).tolist() == [500, 30, 500]
