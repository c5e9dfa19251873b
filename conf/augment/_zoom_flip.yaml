needs_rgb: true
transform:
  _target_: shiftlab.data.augmentations.zoom_flip
  min_area: 0.7
