"""Wide residual networks (Zagoruyko and Komodakis 2016), which timm does not have."""

from torch import Tensor, nn

from shiftlab.models.stages import SequentialTrunk


class Block(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.norm, self.relu = nn.BatchNorm2d(inputs), nn.ReLU()
        self.residual = nn.Sequential(
            _conv(inputs, outputs, 3, stride),
            nn.BatchNorm2d(outputs),
            nn.ReLU(),
            _conv(outputs, outputs, 3),
        )
        self.shortcut = _conv(inputs, outputs, 1, stride) if inputs != outputs else None

    def forward(self, x: Tensor) -> Tensor:
        active = self.relu(self.norm(x))
        return self.residual(active) + (x if self.shortcut is None else self.shortcut(active))


def wide_resnet(depth: int, factor: int, channels: int, size: int) -> nn.Module:
    groups, inputs = [], 16
    for width, stride in ((16 * factor, 1), (32 * factor, 2), (64 * factor, 2)):
        rest = (Block(width, width, 1) for _ in range((depth - 4) // 6 - 1))
        groups.append([Block(inputs, width, stride), *rest])
        inputs = width
    stages, last_relu = [nn.Sequential(*blocks) for blocks in groups], nn.ReLU()
    return SequentialTrunk(
        *(_conv(channels, 16, 3), *stages, nn.BatchNorm2d(inputs), last_relu),
        *(nn.AdaptiveAvgPool2d(1), nn.Flatten()),
        stages=stages,
        # A group's output is normalised and activated only by what comes after it.
        activations=[*(blocks[0].relu for blocks in groups[1:]), last_relu],
    )


def _conv(inputs: int, outputs: int, kernel: int, stride: int = 1) -> nn.Conv2d:
    conv = nn.Conv2d(inputs, outputs, kernel, stride, padding=kernel // 2, bias=False)
    nn.init.kaiming_normal_(conv.weight, mode="fan_out", nonlinearity="relu")
    return conv
