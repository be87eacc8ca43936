"""Read places from arrays, tables and TSPLIB files, and write routes."""
