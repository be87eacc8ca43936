"""Searches that need no gradient. `bouton.minimize` runs them, on spaces made of these names."""

from bouton.search.variables import Choice, Integer, Permutation, Real, State

__all__ = ["Choice", "Integer", "Permutation", "Real", "State"]
