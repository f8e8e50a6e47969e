"""A trained model: its files and where they are, its manifest, and the images that it has seen."""
