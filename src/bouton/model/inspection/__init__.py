"""Traces, ablation tests and decision regions of the networks in a model."""
