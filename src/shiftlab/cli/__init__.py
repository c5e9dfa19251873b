"""The commands. Only this package knows Hydra and the shape of the config."""
