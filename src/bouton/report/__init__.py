"""Pictures, and the HTML page that holds them. Nothing imports this folder until it draws."""
