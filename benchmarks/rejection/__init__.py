"""How well bundles reject and route images."""
