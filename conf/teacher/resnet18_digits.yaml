defaults: [/model/resnet18_digits@_here_, _base]
