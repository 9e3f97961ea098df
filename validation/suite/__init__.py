"""Agreement with R on many data sets."""
