"""``analyze``, and what a study can then tell: shares of the variance, inference, diagnostics."""
