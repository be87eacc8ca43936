"""Train on a table that does not fit in memory."""
