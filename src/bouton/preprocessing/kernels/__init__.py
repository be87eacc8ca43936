"""The compiled encoder of tables, and the warp of images."""
