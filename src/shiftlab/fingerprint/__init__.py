"""Digests of values, files and code: the keys of caches and the names of runs."""
