"""A trained model on disk: its files, its manifest, and the images that it has seen."""
