"""`Model` and `train`: one pipeline for tables and images."""
