"""Reading labelled images, and splitting them so that the guarantee can be trusted."""

from hpnet_training.datasets.dataset import Dataset, load
from hpnet_training.datasets.samples import Sample, Skipped
from hpnet_training.datasets.unseen import HeldOut, held_out

__all__ = ["Dataset", "HeldOut", "Sample", "Skipped", "held_out", "load"]
