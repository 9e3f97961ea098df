"""Checked data and options, and how runs are dealt into blocks, folds and resamples."""
