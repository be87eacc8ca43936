"""The engine: layers of neurons and the one training loop. Arrays in, arrays out."""
