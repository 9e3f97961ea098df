"""Tables from files and bundled examples."""
