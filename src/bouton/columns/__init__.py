"""Learn a table's encoding once; apply it to any later table."""
