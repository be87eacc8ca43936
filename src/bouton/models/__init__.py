"""The default recipe, the trained model and its scores."""
