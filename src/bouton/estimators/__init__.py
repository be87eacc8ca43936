"""scikit-learn's contract, over the same code as `bouton.train`."""
