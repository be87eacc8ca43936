"""What is predicted: tasks, losses, link functions and metrics."""
