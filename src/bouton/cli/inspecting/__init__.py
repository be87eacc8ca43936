"""What `bouton inspect` finds, one module for each kind of saved thing."""
