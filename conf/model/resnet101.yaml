defaults: [_base, _self_]

name: resnet101.tv_in1k
