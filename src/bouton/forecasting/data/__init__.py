"""Read a table as time series: its timestamps, its frequency and the role of each column."""
