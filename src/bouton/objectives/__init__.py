"""What is predicted: targets, losses, link functions, calibration and metrics."""
