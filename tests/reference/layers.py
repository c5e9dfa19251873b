"""The small nets that the cases spell out."""

import torch
from torch import nn

from tests.reference.load import doubles

# Net applies a final softmax itself.
ACTIVATIONS = {"tanh": nn.Tanh, "relu": nn.ReLU, "softmax": nn.Identity}


def build_layer(layer):
    if layer["type"] in ACTIVATIONS:
        return ACTIVATIONS[layer["type"]]()
    weight = doubles(layer["mu"] if layer["type"] == "stochastic_linear" else layer["weight"])
    linear = nn.Linear(*weight.shape[::-1], dtype=torch.float64)
    linear.load_state_dict({"weight": weight, "bias": doubles(layer["bias"])})
    return linear


def build_layers(layers):
    return nn.Sequential(*map(build_layer, layers))
