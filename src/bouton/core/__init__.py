"""Errors, notices, progress and checks of options: what every other folder may use."""
