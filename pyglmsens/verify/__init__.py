"""Agreement with R, optimality and tolerances."""
