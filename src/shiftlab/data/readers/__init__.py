"""One reader per way of storing a dataset. None imports torch, so planning a run is quick."""
