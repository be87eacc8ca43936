"""Lower bounds on the length of a tour, and proofs of optimality."""
