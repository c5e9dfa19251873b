"""What the framework adds to a step: the same nets and losses in a bare PyTorch loop."""

from copy import deepcopy
from itertools import count

import torch

from benchmarks.product import parts_of, steps_in_turns
from benchmarks.timing import Work, print_ratios
from shiftlab.data.pixels import unit_range
from shiftlab.hardware import is_faster_in_bf16
from shiftlab.training.parts import Parts

FROZEN = "method=mcc data=office31 data.task=D-to-W model=resnet50 model.frozen=true"


def run(device: torch.device) -> None:
    for work, overrides in {"Quick start step": "", "Frozen ResNet-50 MCC step": FROZEN}.items():
        parts = parts_of(overrides)
        rivals = {"a bare loop": _bare_step(parts, device)}
        print_ratios(work, steps_in_turns(parts, rivals, steps=200))


def _bare_step(parts: Parts, device: torch.device) -> Work:
    """Its data lies on the device as floats, and it logs and checks nothing."""
    method, batches = deepcopy(parts.method).to(device), parts.data.train_batches
    (optimizer,), (schedule,) = method.configure_optimizers()
    source, target = (
        unit_range(split.take(torch.arange(len(split)).numpy())).to(device)
        for split in (batches.source, batches.target)
    )
    labels = torch.from_numpy(batches.source.labels).to(device)
    in_bf16 = is_faster_in_bf16(method, device)
    draws = (
        [torch.randint(len(x), (batches.batch_size,), device=device) for x in (source, target)]
        for _ in count()
    )

    def step() -> None:
        src, tgt = next(draws)
        with torch.autocast(device.type, torch.bfloat16, enabled=in_bf16):
            terms = method.losses(method.net(source[src]), method.net(target[tgt]), labels[src])
        optimizer.zero_grad()
        torch.stack(list(terms.values())).mean().backward()
        optimizer.step()
        schedule["scheduler"].step()

    return step
