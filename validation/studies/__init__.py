"""Simulations behind the defaults, and the two simulator studies."""
