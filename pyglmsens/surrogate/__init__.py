"""The model that stands in for a simulator, and the terms that it is made of."""
