"""Learning-rate schedules over `steps` batches, advanced once per batch."""

import math

from torch.optim import Optimizer
from torch.optim.lr_scheduler import ConstantLR, LRScheduler, MultiStepLR, OneCycleLR


def one_cycle(optimizer: Optimizer, steps: int, *, warmup: float, start: float) -> LRScheduler:
    """Cosine from start · lr up to lr, then down to 0. Momentum moves the other way."""
    # OneCycleLR divides by zero unless each phase spans a step, which tiny budgets would not give.
    steps = max(steps, 3)
    return OneCycleLR(
        optimizer,
        max_lr=[group["lr"] for group in optimizer.param_groups],
        total_steps=steps,
        pct_start=min(max(warmup * steps, 2), steps - 1) / steps,
        div_factor=1 / start,
        final_div_factor=math.inf,
    )


def step_decay(optimizer: Optimizer, steps: int, *, at: list[float], factor: float) -> LRScheduler:
    """lr is multiplied by `factor` at each share of training in `at`."""
    return MultiStepLR(optimizer, [max(1, round(share * steps)) for share in at], gamma=factor)


def constant(optimizer: Optimizer, steps: int) -> LRScheduler:
    return ConstantLR(optimizer, factor=1.0)
