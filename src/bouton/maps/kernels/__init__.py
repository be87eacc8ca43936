"""The compiled arithmetic of maps. Rows and cells are padded with zeros to whole vectors."""
