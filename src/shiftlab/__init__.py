"""Adapt, distil and select image classifiers under distribution shift."""
