"""The network that every method trains."""

from dataclasses import asdict, dataclass, replace
from typing import Any, Literal, Self

import torch
from torch import Tensor, nn

from shiftlab.errors import unknown_name
from shiftlab.hardware import has_native_bf16
from shiftlab.models.heads import CLASSIFIERS, PairedHeads, first_linear, fresh_copy
from shiftlab.models.trunks import build_trunk
from shiftlab.models.trust import Trust
from shiftlab.preprocessing import Preprocessing
from shiftlab.types import Output

SOFTMAX_LAYER = 8


@dataclass(frozen=True)
class Architecture:
    """All that it takes to rebuild a Net and feed it, in plain values."""

    trunk: str
    classifier: str
    classes: tuple[str, ...]
    preprocessing: Preprocessing
    feature_layer: int = 0
    second_head: Literal["twin", "bridge"] | None = None
    channels: int = 3  # It reads this many of red, green and blue.
    arguments: dict[str, Any] | None = None  # for timm's constructor
    module: dict[str, Any] | None = None  # the `_target_` of a trunk of one's own
    whole_patches: bool = True  # A ViT stretches images to a multiple of its patch.
    trunk_in_bf16: bool = False  # where that is native; only a frozen one that was seen to bear it

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_dict(cls, values: dict[str, Any]) -> Self:
        preprocessing = Preprocessing.from_dict(values["preprocessing"])
        stored = cls(**{"whole_patches": False, **values})
        return replace(stored, classes=tuple(values["classes"]), preprocessing=preprocessing)


class Net(nn.Module):
    """features = neck(trunk(x)) and logits = head(features).

    The feature layer says where the classifier is cut into neck and head: before its first layer
    (0), before its last (6), or after the softmax (8), where the features are probabilities.
    """

    trust = Trust()  # A saved model has its own. The logits here never follow it.

    def __init__(
        self, architecture: Architecture, trunk: nn.Module, neck: nn.Module, head: nn.Module
    ) -> None:
        super().__init__()
        self.architecture = architecture
        self.trunk, self.neck, self.head = trunk, neck, head

    def forward(self, x: Tensor) -> Output:
        return self.classify(self.trunk(x))

    def classify(self, vector: Tensor) -> Output:
        """From the trunk's output."""
        features = self.neck(vector)
        logits = self.head(features)
        if self.architecture.feature_layer == SOFTMAX_LAYER:
            features = logits.softmax(dim=1)
        return Output(logits, features)

    def trunk_dtype(self, device: torch.device) -> torch.dtype:
        in_bf16 = self.architecture.trunk_in_bf16 and has_native_bf16(device)
        return torch.bfloat16 if in_bf16 else torch.float32

    def features(self, x: Tensor) -> Tensor:
        """What the head reads."""
        return self.neck(self.trunk(x))

    @property
    def feature_width(self) -> int:
        if self.architecture.feature_layer == SOFTMAX_LAYER:
            return self.classes
        return first_linear(self.head).in_features

    @property
    def classes(self) -> int:
        return len(self.architecture.classes)

    # The nets below share their weights with this one.

    def with_trunk_in_bf16(self, in_bf16: bool) -> "Net":
        architecture = replace(self.architecture, trunk_in_bf16=in_bf16)
        return Net(architecture, self.trunk, self.neck, self.head)

    def at_feature_layer(self, layer: int) -> "Net":
        layers = [*self.neck.children(), *self.head.children()]
        cut = {0: 0, 6: len(layers) - 1, SOFTMAX_LAYER: len(layers)}[layer]
        neck, head = nn.Sequential(*layers[:cut]), nn.Sequential(*layers[cut:])
        return Net(replace(self.architecture, feature_layer=layer), self.trunk, neck, head)

    def with_head(self, head: nn.Module) -> "Net":
        """With another head of the same shape."""
        return Net(self.architecture, self.trunk, self.neck, head)

    def with_twin(self, twin: nn.Module) -> "Net":
        """Adds the logits of a second head of the same shape."""
        architecture = replace(self.architecture, second_head="twin")
        return Net(architecture, self.trunk, self.neck, PairedHeads(self.head, twin, +1))

    def with_bridge(self, bridge: nn.Linear) -> "Net":
        """Subtracts a linear map of the features from the logits."""
        architecture = replace(self.architecture, second_head="bridge")
        return Net(architecture, self.trunk, self.neck, PairedHeads(self.head, bridge, -1))

    def without_trunk(self) -> "Net":
        """Reads the trunk's cached features in place of images."""
        return Net(self.architecture, nn.Identity(), self.neck, self.head)


def build_net(architecture: Architecture, pretrained: bool = False) -> Net:
    if architecture.classifier not in CLASSIFIERS:
        raise unknown_name("classifier", architecture.classifier, CLASSIFIERS)
    trunk, width = build_trunk(
        architecture.trunk,
        architecture.preprocessing.size,
        pretrained,
        architecture.channels,
        architecture.arguments,
        architecture.module,
        architecture.whole_patches,
    )
    classifier = CLASSIFIERS[architecture.classifier](width, len(architecture.classes))
    net = Net(architecture, trunk, nn.Sequential(), classifier)
    net = net.at_feature_layer(architecture.feature_layer)
    if architecture.second_head == "twin":
        return net.with_twin(fresh_copy(net.head))
    if architecture.second_head == "bridge":
        return net.with_bridge(nn.Linear(net.feature_width, net.classes))
    return net
