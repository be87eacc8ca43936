"""`tune`: hyperparameter optimisation, by a Gaussian-process surrogate and racing over folds."""
