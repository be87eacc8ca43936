"""Why a model predicts what it does: each column's contribution, in words and pictures."""
