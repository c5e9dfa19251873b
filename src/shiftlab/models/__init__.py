"""Trunks, classifiers and critics, and the file that a model is saved in."""
