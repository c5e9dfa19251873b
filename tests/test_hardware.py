import pytest
import timm
import torch

from shiftlab.hardware import is_faster_in_bf16

CPU = torch.device("cpu")


@pytest.mark.parametrize(
    ("native", "name", "in_bf16"),
    [
        (True, "resnet18", True),
        (False, "resnet18", False),
        (True, "test_resnet", False),
        (True, "mobilenetv3_small_100", False),
        (True, "convnext_tiny", True),
    ],
)
def test_auto_takes_bf16_only_where_it_is_native_and_pays(monkeypatch, native, name, in_bf16):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: native)
    with torch.device("meta"):
        assert is_faster_in_bf16(timm.create_model(name), CPU) == in_bf16
