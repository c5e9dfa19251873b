defaults: [_base, _self_]

name: resnet18.tv_in1k
