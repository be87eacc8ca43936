"""Compiled prediction for the members that are no networks."""
