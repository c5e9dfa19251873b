# Each channel of each image gets a random sign, gain and offset. Wrong where colour is the class.
needs_rgb: true
transform:
  _target_: shiftlab.data.augmentations.Intensity
  min_gain: 0.25
  max_gain: 1.5
