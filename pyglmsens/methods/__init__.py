"""The other regression methods, one file each, and their registry."""
