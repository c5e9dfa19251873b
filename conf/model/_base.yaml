pretrained: true
frozen: false # run the trunk once per image, and train only the layers after it
feature_layer: ${if:${.frozen},6,${protocol.feature_layer}}
# mlp, linear, bottleneck or wide_bottleneck; on a frozen trunk also unit_mlp or unit_linear
classifier: ${protocol.classifier}
image_size: null # the size that the trunk is made for, if it needs one
