defaults: [_base, _self_]

name: small
pretrained: false
