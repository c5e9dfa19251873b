defaults: [/model/mlp_wide@_here_, _base]
