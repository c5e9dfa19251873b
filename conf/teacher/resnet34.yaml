defaults: [/model/resnet34@_here_, _base]
