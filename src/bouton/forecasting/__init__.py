"""Turn a log into a table for the default model, and test its forecasts on the past."""
