"""Train members by cross-validation, and combine their predictions."""
