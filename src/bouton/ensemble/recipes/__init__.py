"""Which members to train, and on which rows: for tables, for images, and by the textbook."""
