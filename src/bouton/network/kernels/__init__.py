"""The compiled arithmetic of a network."""
