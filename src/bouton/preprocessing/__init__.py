"""From tables and images to the arrays that models learn from."""
