"""From text to numbers: hashed n-grams, their TF-IDF, and its projections."""
