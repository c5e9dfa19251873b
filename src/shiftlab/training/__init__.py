"""One training, from its first batch to its tested model."""
