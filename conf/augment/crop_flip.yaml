# The adaptation paper's training transform.
transform:
  _target_: torchvision.transforms.v2.Compose
  transforms:
    - _target_: torchvision.transforms.v2.RandomCrop
      size: ${data.image_size}
    - _target_: torchvision.transforms.v2.RandomHorizontalFlip
