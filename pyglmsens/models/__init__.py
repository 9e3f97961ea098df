"""The fitting functions. Each checks its input and hands it to an engine."""
