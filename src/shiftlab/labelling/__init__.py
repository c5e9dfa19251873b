"""Asking a person for the few target labels that help most."""
