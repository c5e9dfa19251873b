pretrained: true
frozen: false # run the trunk once per image, and train only the layers after it
feature_layer: ${if:${.frozen},6,0}
classifier: ${protocol.classifier} # mlp or linear
image_size: null # the size that the trunk is made for, if it needs one
