"""Self-organising maps (Kohonen, 1982).

A map is a grid of units, each with a codebook vector. A row's best-matching unit (BMU) is the one
with the nearest vector. Public names and saved files call a unit a "cell".
"""
