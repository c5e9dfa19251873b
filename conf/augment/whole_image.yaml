# For images that nobody has looked at: a crop could lose a defect, and a flip could change a class.
unless_frozen: true
transform:
  _target_: shiftlab.data.augmentations.whole_image
  min_scale: 0.7
  light: 0.2
  shrunk: 0.8 # the share of images that are shrunk and shifted
