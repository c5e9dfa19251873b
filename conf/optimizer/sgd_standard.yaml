defaults: [sgd, _self_]

weight_decay: 1e-3
