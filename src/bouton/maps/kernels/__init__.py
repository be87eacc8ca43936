"""The compiled arithmetic of maps: the BMU search and the codebook updates."""
