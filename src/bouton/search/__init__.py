"""Searches that need no gradient, and the spaces that they search."""
