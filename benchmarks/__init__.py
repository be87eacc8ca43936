"""Races against peers. Each module with a `main` is one benchmark."""
