"""Finds broken road weather sensors: which, how and since when."""
