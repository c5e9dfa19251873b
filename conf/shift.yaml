# `shiftlab analyze shift`, with OoD-Bench's settings.
model: resnet18
small_images_model: mlp_wide # for digits
max_images: 10000 # of each side
recipe:
  dimensions: 8
  epochs: 10
  batch_size: 32 # of each side
  lr: 0.05
  momentum: 0.9
  weight_decay: 1.0e-4
integral:
  points: 10000
  eps_diversity: 1.0e-12 # below this density, a side has no images
  eps_correlation: 5.0e-4 # above it, it has
