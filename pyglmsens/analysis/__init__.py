"""Procedures built on the models: rankings and studies."""
