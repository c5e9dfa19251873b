"""Sampling settings, and the study that workers share."""
