defaults: [_base, _self_]

name: resnet50_digits
pretrained: false
