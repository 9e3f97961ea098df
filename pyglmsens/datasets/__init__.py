"""Runs of real simulators that come with the package."""

from pyglmsens.datasets.loading import Dataset, building, pin_cell

__all__ = ["Dataset", "building", "pin_cell"]
