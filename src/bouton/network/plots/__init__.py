"""Plots of networks and their training. Importing one imports Matplotlib."""
