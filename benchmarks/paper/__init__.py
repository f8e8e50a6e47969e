"""The experiments of "Towards Realistic Predictors"."""
