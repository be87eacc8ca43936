"""Exact and heuristic methods that find tours."""
