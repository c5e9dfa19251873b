defaults: [/model/resnet50_digits@_here_, _base]
