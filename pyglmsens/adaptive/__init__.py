"""The adaptive Lasso: its tunings, weights and grid, and the stable ranking."""
