"""Reading tables, writing files safely, and the container of a model file."""
