run: null # a finished run to use instead of training a teacher
classifier: ${if:${pretrain.frozen},unit_linear,${protocol.classifier}}
