"""Compiled code for images."""
