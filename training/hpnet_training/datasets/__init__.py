"""Reading labelled images, and splitting them so that the guarantee can be trusted."""

from hpnet_training.datasets.dataset import Dataset, HeldOut, held_out, load
from hpnet_training.datasets.samples import Sample, Skipped

__all__ = ["Dataset", "HeldOut", "Sample", "Skipped", "held_out", "load"]
