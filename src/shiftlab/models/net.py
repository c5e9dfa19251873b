"""The network that every method trains."""

from dataclasses import asdict, dataclass, replace
from typing import Any, Self

from torch import Tensor, nn

from shiftlab.errors import unknown_name
from shiftlab.models.heads import CLASSIFIERS, SummedHeads, fresh_copy
from shiftlab.models.trunks import build_trunk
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
    heads: int = 1

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_dict(cls, values: dict[str, Any]) -> Self:
        classes, preprocessing = tuple(values["classes"]), Preprocessing(**values["preprocessing"])
        return replace(cls(**values), classes=classes, preprocessing=preprocessing)


class Net(nn.Module):
    """features = neck(trunk(x)) and logits = head(features).

    The feature layer says where the classifier is cut into neck and head: before its first layer
    (0), before its last (6), or after the softmax (8), where the features are probabilities.
    """

    def __init__(
        self, architecture: Architecture, trunk: nn.Module, neck: nn.Module, head: nn.Module
    ) -> None:
        super().__init__()
        self.architecture = architecture
        self.trunk, self.neck, self.head = trunk, neck, head

    def forward(self, x: Tensor) -> Output:
        features = self.features(x)
        logits = self.head(features)
        if self.architecture.feature_layer == SOFTMAX_LAYER:
            features = logits.softmax(dim=1)
        return Output(logits, features)

    def features(self, x: Tensor) -> Tensor:
        """What the head reads."""
        return self.neck(self.trunk(x))

    @property
    def feature_width(self) -> int:
        linears = (layer for layer in self.head.modules() if isinstance(layer, nn.Linear))
        return next((layer.in_features for layer in linears), len(self.architecture.classes))

    # The nets below share their weights with this one.

    def at_feature_layer(self, layer: int) -> "Net":
        layers = [*self.neck.children(), *self.head.children()]
        cut = {0: 0, 6: len(layers) - 1, SOFTMAX_LAYER: len(layers)}[layer]
        neck, head = nn.Sequential(*layers[:cut]), nn.Sequential(*layers[cut:])
        return Net(replace(self.architecture, feature_layer=layer), self.trunk, neck, head)

    def with_heads(self, *heads: nn.Module) -> "Net":
        """Predicts with the sum of the heads' logits."""
        architecture = replace(self.architecture, heads=len(heads))
        return Net(architecture, self.trunk, self.neck, SummedHeads(heads))

    def without_trunk(self) -> "Net":
        """Reads the trunk's cached features in place of images."""
        return Net(self.architecture, nn.Identity(), self.neck, self.head)


def build_net(architecture: Architecture, pretrained: bool = False) -> Net:
    if architecture.classifier not in CLASSIFIERS:
        raise unknown_name("classifier", architecture.classifier, CLASSIFIERS)
    trunk, width = build_trunk(architecture.trunk, architecture.preprocessing.size, pretrained)
    classifier = CLASSIFIERS[architecture.classifier](width, len(architecture.classes))
    net = Net(architecture, trunk, nn.Sequential(), classifier)
    net = net.at_feature_layer(architecture.feature_layer)
    if architecture.heads > 1:
        net = net.with_heads(*(fresh_copy(net.head) for _ in range(architecture.heads)))
    return net
