"""Compiling, vectors, the matrix product, random numbers and threads."""
