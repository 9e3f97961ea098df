"""Timings and errors beside R and other libraries."""
