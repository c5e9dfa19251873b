defaults: [/model/mlp@_here_, _base]
