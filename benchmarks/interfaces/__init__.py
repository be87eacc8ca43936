"""A module for each group of features. Its `races(folder)` yields the `Race`s that time them."""
