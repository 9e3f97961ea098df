"""Each input's share of the response's variance, read off a surrogate, with intervals."""
