"""Feed-forward networks on arrays: layers, losses, optimisers and the one training loop."""
