"""The members of the ensemble that forecasts a number, one method a file."""
