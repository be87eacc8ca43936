"""`optimize`: search a trained model's inputs for the best prediction."""
