"""Features from a pretrained trunk that has seen neither domain's labels."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from shiftlab.console import notice
from shiftlab.data.features import run_trunk
from shiftlab.data.pixels import Pixels
from shiftlab.data.task import Part, domains_of
from shiftlab.errors import UserError
from shiftlab.fingerprint.code import code_digest
from shiftlab.fingerprint.content import digest
from shiftlab.models.net import Architecture, Net, build_net
from shiftlab.models.tap import Tap
from shiftlab.preprocessing import Preprocessing
from shiftlab.storage import cached_file

PREPROCESSING = Preprocessing(224)
_unavailable: set[str] = set()  # so that a search without a network tries only once


class _NoWeightsError(Exception):
    pass


@cache
def require_weights(trunk: str) -> None:
    """For a selector, before anything trains."""
    try:
        _build(trunk)
    except UserError as error:
        raise UserError(
            f"The selector judges by the features of {trunk}. Fetch its weights with shiftlab data "
            f"download, or set validator.trunk=null to use the model's own trunk. {error}"
        ) from error


def independent_features(
    trunk: str, parts: Sequence[Part], rows: Tensor, device: torch.device
) -> Tensor | None:
    """Of these ascending rows of the parts, cached. None if the weights cannot be had."""
    domains = domains_of(parts)
    chosen = np.isin(np.arange(len(domains)), rows.numpy())
    images = [
        (Pixels(part.images, PREPROCESSING), part.rows[chosen[domains == number]])
        for number, part in enumerate(parts)
    ]

    def write(path: Path) -> None:
        tap = Tap(_pretrained(trunk))
        batches = [x for pixels, own in images for x in run_trunk(tap, pixels, own, device)]
        path.write_bytes(torch.cat(batches).numpy().tobytes())

    seen = [digest(pixels.digest, own) for pixels, own in images]
    key = digest(trunk, seen, device.type, code_digest([__name__]))
    try:
        path = cached_file(f"features/{key}.bin", write)
    except _NoWeightsError:
        return None
    return torch.from_numpy(np.fromfile(path, dtype=np.float32)).view(len(rows), -1)


def _pretrained(trunk: str) -> Net:
    if trunk not in _unavailable:
        try:
            return _build(trunk)
        except UserError as error:
            _unavailable.add(trunk)
            notice(f"a recorded validator gives no scores without {trunk}. {error}")
    raise _NoWeightsError


def _build(trunk: str) -> Net:
    with torch.random.fork_rng(devices=[]):  # Building a net draws random numbers.
        return build_net(Architecture(trunk, "linear", ("",), PREPROCESSING), True)
