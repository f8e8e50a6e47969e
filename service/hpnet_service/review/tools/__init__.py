"""Another labelling tool as a reviewer: it holds many images, and several people answer."""
