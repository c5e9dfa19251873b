"""Callbacks that score checkpoints, and the rule that chooses among them."""
