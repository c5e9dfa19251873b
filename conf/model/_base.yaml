pretrained: true
frozen: false # run the trunk once per image, and train only the layers after it
feature_layer: ${if:${.frozen},6,${protocol.feature_layer}}
classifier: ${protocol.classifier} # mlp, linear, bottleneck or wide_bottleneck
image_size: null # the size that the trunk is made for, if it needs one
