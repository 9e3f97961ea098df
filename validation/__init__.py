"""Checks that are too long for the tests: agreement with R, benchmarks and simulations."""
