# The adaptation paper's training transform.
transform:
  _target_: shiftlab.data.augmentations.crop_flip
