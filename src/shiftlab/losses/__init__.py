"""Losses as plain functions: tensors in, a scalar out."""
