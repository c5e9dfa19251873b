"""model.safetensors: weights, with the architecture as JSON in the header. It holds no code."""

import json
from collections.abc import Mapping
from pathlib import Path
from weakref import WeakKeyDictionary

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor, nn

from shiftlab.errors import UserError
from shiftlab.fingerprint.content import digest
from shiftlab.models.net import Architecture, Net, build_net
from shiftlab.models.trust import Trust
from shiftlab.storage import replacing

# Format 5 lacks the trust. 4 also lacks `arguments`, `module`, `whole_patches`, `trunk_in_bf16`,
# and the filter, range and bands of the preprocessing. 3 also lacks the unit classifiers, 2 has
# square images only, and 1 no `channels`.
FORMAT = 6
TRUST = "trust."  # before the names of its tensors
_pinned: WeakKeyDictionary[nn.Module, str] = WeakKeyDictionary()


def snapshot(module: nn.Module) -> dict[str, Tensor]:
    """A copy of the weights and buffers that further training leaves alone."""
    return {
        name: value.to("cpu", memory_format=torch.contiguous_format, copy=True)
        for name, value in module.state_dict().items()
    }


def weights_digest(module: nn.Module) -> str:
    if module in _pinned:
        return _pinned[module]
    return digest(*(value.cpu().numpy() for value in module.state_dict().values()))


def pin_digest(module: nn.Module) -> None:
    """Promise that its weights will never change, so that they are digested only once."""
    _pinned[module] = weights_digest(module)


def save_model(
    path: Path,
    architecture: Architecture,
    weights: Mapping[str, Tensor],
    trust: Trust | None = None,
) -> None:
    numbers, tensors = (trust or Trust()).stored()
    header = {"format": FORMAT, "architecture": architecture.to_dict(), "trust": numbers}
    every = {**weights, **{TRUST + name: value for name, value in tensors.items()}}
    with replacing(path) as partial:
        # One entry, as safetensors shuffles several and equal models should be equal files.
        partial.write_bytes(save(every, {"shiftlab": json.dumps(header)}))


def load_model(path: Path) -> Net:
    """The saved Net, on the CPU and in eval mode. It needs no download."""
    try:
        with safe_open(path, "pt") as file:
            header = json.loads((file.metadata() or {})["shiftlab"])
            weights = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except (OSError, SafetensorError, KeyError, ValueError) as error:
        raise UserError(f"{path} is not a readable shiftlab model ({error}).") from error
    if header["format"] > FORMAT:
        raise UserError(f"{path} was written by a newer shiftlab. Upgrade to read it.")
    of_trust = [name for name in weights if name.startswith(TRUST)]
    tensors = {name.removeprefix(TRUST): weights.pop(name).clone() for name in of_trust}
    net = build_net(Architecture.from_dict(header["architecture"]))
    try:
        net.load_state_dict(weights)
    except RuntimeError as error:
        trunk = net.architecture.trunk
        raise UserError(f"{path} does not fit the code that builds {trunk}. {error}") from error
    net.trust = Trust.restored(**header.get("trust", {}), **tensors)
    return net.eval()
