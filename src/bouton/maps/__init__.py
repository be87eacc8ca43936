"""The self-organising map: a sheet of cells that learns to lie through the rows of a table."""
