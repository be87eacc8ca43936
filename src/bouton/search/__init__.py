"""Derivative-free optimisation. `bouton.minimize` searches spaces made of these variables."""

from bouton.search.variables import Choice, Integer, Permutation, Real, State

__all__ = ["Choice", "Integer", "Permutation", "Real", "State"]
