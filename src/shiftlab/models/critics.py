"""Critics: networks that tell the domains apart."""

from torch import nn


def discriminator(inputs: int, *, width: int) -> nn.Module:
    """The discriminator of the adaptation paper's Table 13, which is 2,048 wide."""
    return nn.Sequential(
        *(nn.Linear(inputs, width), nn.ReLU()),
        *(nn.Linear(width, width), nn.ReLU()),
        nn.Linear(width, 1),
    )
