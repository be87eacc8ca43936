"""The ensemble that forecasts a number: its members, their weights, and its intervals."""
