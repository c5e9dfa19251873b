import pytest
import torch

from shiftlab.hardware import fastest_precision

CPU = torch.device("cpu")


@pytest.mark.parametrize(
    ("native", "parameters", "precision"),
    [(True, 10**7, "bf16-mixed"), (False, 10**7, "32-true"), (True, 10**5, "32-true")],
)
def test_auto_takes_bf16_only_where_it_is_native(monkeypatch, native, parameters, precision):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: native)
    assert fastest_precision(CPU, parameters) == precision
