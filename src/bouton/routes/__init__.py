"""The travelling salesman problem: short routes, with lower bounds on the optimum."""
