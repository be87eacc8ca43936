"""Where search meets networks: it finds their weights, their settings and their best inputs."""
