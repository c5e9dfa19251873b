defaults: [_base, _self_]

name: lenet
pretrained: false
image_size: 32
