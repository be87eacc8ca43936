"""One encoder for each kind of column."""
