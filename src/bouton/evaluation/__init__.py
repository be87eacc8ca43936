"""How good a model is, why, and whether its score can be trusted."""
