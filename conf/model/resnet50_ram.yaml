# timm's default ResNet-50 weights when the adaptation paper was written.
defaults: [_base, _self_]

name: resnet50.ram_in1k
