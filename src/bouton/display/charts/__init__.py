"""Charts of plain arrays. Importing one imports Matplotlib."""
