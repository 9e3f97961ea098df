"""Paths, cross-validation curves and fits, the same from either engine."""
