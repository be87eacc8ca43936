"""The compiled arithmetic of the searches."""
