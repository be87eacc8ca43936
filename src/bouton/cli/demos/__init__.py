"""The examples that `bouton demo` runs, one module each."""
