"""Learning from images, on the same engine and with the same scores as tables."""
