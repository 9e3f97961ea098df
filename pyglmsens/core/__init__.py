"""Checked problems, frozen results, families, R's random stream and errors."""
