# A process per GPU, or without any on the CPU. Each draws a whole batch, and gradients are averaged.
defaults: [default, _self_]

devices: 2
