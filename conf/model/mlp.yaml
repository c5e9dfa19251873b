defaults: [_base, _self_]

name: mlp
pretrained: false
