"""The ways from a data set to an HP-Net and its classifiers."""
