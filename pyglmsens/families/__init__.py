"""The kinds of response, one file each."""
