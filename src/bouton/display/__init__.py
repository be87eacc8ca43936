"""Toolkits that know no job: the HTML page, the style of plots, and the terminal."""
