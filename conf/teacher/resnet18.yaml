defaults: [/model/resnet18@_here_, _base]
