"""A model as one file that runs without shiftlab: from uint8 pixels to probabilities."""

import json
import logging
import time
import warnings
from collections.abc import Callable
from copy import deepcopy
from pathlib import Path
from statistics import median
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate

from shiftlab.errors import ShiftlabError, unknown_name
from shiftlab.models.net import Net
from shiftlab.outputs import Output
from shiftlab.preprocessing.levels import SIXTEEN_BITS

TOLERANCE = 1e-3  # of a probability
OPSET, IR_VERSION = 18, 9  # which onnxruntime 1.17 reads
Runner = Callable[[np.ndarray], np.ndarray]


class Exported(NamedTuple):
    path: Path
    size: int  # in bytes
    latency: float  # median seconds for one image on this CPU
    difference: float  # the largest, between its probabilities and the model's


class OnPixels(nn.Module):
    def __init__(self, net: Net) -> None:
        super().__init__()
        self.net = net

    def forward(self, images: Tensor) -> Tensor:
        """From uint8 RGB of shape (N, H, W, 3), as image libraries give it."""
        logits = self.net(images.permute(0, 3, 1, 2).float() / 255).logits
        return (logits / self.net.trust.temperature).softmax(dim=1)


def export(net: Net, out: Output, format: str) -> Exported:
    if format not in WRITERS:
        raise unknown_name("format", format, WRITERS)
    model = OnPixels(deepcopy(net)).cpu().to(memory_format=torch.contiguous_format).eval()
    images = _test_images(net.architecture.preprocessing.shape)
    with torch.no_grad():
        expected = model(images).numpy()
    with out.writing() as partial:
        try:
            # Traced on two images, and checked on one and on all: the batch size must be free.
            sizes = ({0: torch.export.Dim.DYNAMIC},)
            program = torch.export.export(model, (images[:2],), dynamic_shapes=sizes)
            run = WRITERS[format](program, partial, _metadata(net))
            answers = np.concatenate([run(images[:1].numpy()), run(images[1:].numpy())])
        except OSError:
            raise
        except Exception as error:  # The exporters share no error type.
            trunk = net.architecture.trunk
            raise ShiftlabError(f"Cannot export {trunk} as {format}: {error}") from error
        if not (difference := float(abs(answers - expected).max())) <= TOLERANCE:
            raise ShiftlabError(
                f"The exported probabilities differ from the model's by up to {difference:.2g}, "
                "so nothing was written. Try the other format."
            )
        latency = median(_seconds(run, images[:1].numpy()) for _ in range(21))
    return Exported(out.path, out.path.stat().st_size, latency, difference)


def _write_onnx(
    program: torch.export.ExportedProgram, path: Path, metadata: dict[str, str]
) -> Runner:
    from onnxruntime import InferenceSession

    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        converted = torch.onnx.export(
            program,
            input_names=["images"],
            output_names=["probabilities"],
            opset_version=OPSET,
            verbose=False,
        )
    assert converted is not None
    for node in converted.model.graph.all_nodes():
        node.metadata_props.clear()  # Its stack traces name folders of this machine.
    converted.model.ir_version = IR_VERSION
    converted.model.metadata_props.update(metadata)
    path.write_bytes(converted.model_proto.SerializeToString())
    session = InferenceSession(str(path), providers=["CPUExecutionProvider"])
    return lambda images: session.run(None, {"images": images})[0]


def _write_torch(
    program: torch.export.ExportedProgram, path: Path, metadata: dict[str, str]
) -> Runner:
    for node in program.graph.nodes:
        node.meta.pop("stack_trace", None)
    with path.open("w+b") as file:
        torch.export.save(program, file, extra_files=metadata)
        file.seek(0)
        module = torch.export.load(file).module()
    return torch.no_grad()(lambda images: module(torch.from_numpy(images)).numpy())


WRITERS = {"onnx": _write_onnx, "torch": _write_torch}


def _metadata(net: Net) -> dict[str, str]:
    preprocessing = net.architecture.preprocessing
    height, width = preprocessing.shape
    value_range, bands = preprocessing.reading
    recipe = {
        **{"height": height, "width": width, "crop_fraction": preprocessing.crop_fraction},
        **{"resample": preprocessing.interpolation, "mode": "RGB", "bands": bands},
        "value_range": None if value_range == SIXTEEN_BITS else value_range,
    }
    return {"classes": json.dumps(net.architecture.classes), "preprocessing": json.dumps(recipe)}


def _test_images(shape: tuple[int, int]) -> Tensor:
    """Blotches from coarse to fine, since the model file comes with no image."""
    generator = torch.Generator().manual_seed(0)
    noise = (255 * torch.rand(1, 3, side, side, generator=generator) for side in (2, 4, 8, 16, 64))
    images = torch.cat([interpolate(each, shape, mode="bilinear") for each in noise])
    return images.byte().permute(0, 2, 3, 1).contiguous()


def _seconds(run: Runner, images: np.ndarray) -> float:
    start = time.perf_counter()
    run(images)
    return time.perf_counter() - start
