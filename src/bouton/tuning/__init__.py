"""Searches on top of a model: for its hyperparameters (`tune`), and for its inputs (`optimize`)."""
