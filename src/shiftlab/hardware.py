"""Choices that follow from the machine."""

import ctypes
import math
import platform

import numpy as np
import torch
from torch import Tensor, nn

# Below this size a step is mostly overhead, and casting to bf16 costs more than it saves.
MIN_PARAMETERS_FOR_BF16 = 1_000_000
# A CPU's depthwise convolutions are slower in bf16, and they are most of a MobileNet's time.
MIN_PARAMETERS_IF_DEPTHWISE = 10_000_000


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def has_native_bf16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    # torch has no public name for it. Without this one, float32 is always right.
    is_supported = getattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)
    return device.type == "cpu" and is_supported()


def blas_skips_avx512(device: torch.device) -> bool:
    """On AMD's processors MKL does, and oneDNN does not. They are those with bf16 and no AMX."""
    has_amx = getattr(torch.cpu, "_is_amx_tile_supported", lambda: True)
    return device.type == "cpu" and has_native_bf16(device) and not has_amx()


def is_faster_in_bf16(module: nn.Module, device: torch.device) -> bool:
    convolutions = (each for each in module.modules() if isinstance(each, nn.Conv2d))
    depthwise = device.type == "cpu" and any(1 < c.groups == c.in_channels for c in convolutions)
    least = MIN_PARAMETERS_IF_DEPTHWISE if depthwise else MIN_PARAMETERS_FOR_BF16
    return sum(map(torch.numel, module.parameters())) >= least and has_native_bf16(device)


def arithmetic(device: torch.device, precision: object) -> str:
    """How the machine computes under trainer.precision, such as cuda-bf16 or cpu-plain."""
    in_bf16 = precision == "auto" and has_native_bf16(device)
    return f"{device.type}-{'bf16' if in_bf16 else 'plain'}"


def eval_batch_size(image_shape: tuple[int, int], device: torch.device) -> int:
    """A CPU is fastest on batches that fit its caches. No setting, as it changes rounding."""
    pixels = 2**19 if device.type == "cpu" else 2**22
    return max(4, min(1024, pixels // math.prod(image_shape)))


def keep_freed_memory() -> None:
    """glibc hands a batch's memory back after every step, and faulting it in again is slow."""
    if platform.libc_ver()[0] == "glibc":
        mallopt, trim_threshold, mmap_threshold = ctypes.CDLL(None).mallopt, -1, -3
        mallopt(trim_threshold, 512 * 2**20)
        mallopt(mmap_threshold, 32 * 2**20)  # the most that it allows


def seed_torch(seed: int, device: torch.device | None = None) -> None:
    """torch.manual_seed, which seeds every kind of device, is too slow for every step."""
    torch.default_generator.manual_seed(seed)
    if device and device.type == "cuda":
        torch.cuda.default_generators[device.index].manual_seed(seed)
    elif device and device.type != "cpu":
        torch.manual_seed(seed)


def send(values: np.ndarray | Tensor, device: torch.device) -> Tensor:
    """To a GPU without waiting for the work that it still has to do."""
    return torch.as_tensor(values).to(device, non_blocking=device.type == "cuda")
