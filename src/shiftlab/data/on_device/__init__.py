"""Images that lie on the device, and augmentations of whole batches there."""
