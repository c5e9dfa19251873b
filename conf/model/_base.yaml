name: ???
weights: null # a file or a run, from which the trunk starts
module: {} # a _target_ that builds the trunk, in place of the architecture in `name`
arguments: {} # for timm's constructor, such as drop_path_rate
mean: null # The normalisation; by default that of the weights, or else ImageNet's.
std: null
# Whether the trunk starts trained. Unless `weights` are given, the published ones are downloaded.
pretrained: ${if:${.module},${names_weights:${.name},${.weights}},true}
interpolation: ${if:${.pretrained},null,bilinear} # resizes images; null is that of the weights
frozen: false # run the trunk once per image, and train only the layers after it
frozen_share: 0.0 # of a trunk that trains: its first layers, up to this share of its weights, do not
feature_layer: ${if:${.frozen},6,${protocol.feature_layer}}
# mlp, linear, bottleneck or wide_bottleneck; on a frozen trunk also unit_mlp or unit_linear
classifier: ${protocol.classifier}
image_size: null # the size that the trunk is made for, if it needs one
