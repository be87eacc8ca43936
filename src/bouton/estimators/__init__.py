"""scikit-learn estimators, over the same code as `bouton.train` and `bouton map`."""
