"""The shortest route through a list of places, and proof of how short it is."""
