"""One class for each family of models that an ensemble can hold."""
