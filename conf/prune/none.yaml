# Train on every image.
