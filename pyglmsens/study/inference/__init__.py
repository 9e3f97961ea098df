"""How surely: a p-value for every input, and an interval for every term. docs/inference.md gives the method.

Throughout this package a vector with a value for each run is a *row* of its array.
"""
