"""The small models on top of the trunks. Each is fitted when built, and exported as it is."""
