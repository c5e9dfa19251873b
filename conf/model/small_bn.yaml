defaults: [_base, _self_]

name: small_bn
pretrained: false
