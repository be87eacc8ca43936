"""The public collection of plots."""
