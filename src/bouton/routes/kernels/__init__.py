"""The compiled arithmetic of routes."""
