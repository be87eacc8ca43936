"""Compiled inner loops of the tour solvers and bounds."""
