"""A distillation step against a plain float32 loop, whose teacher runs on every batch."""

import torch
from torch.nn.functional import cross_entropy, kl_div
from torchvision.models import resnet18, resnet50

from benchmarks.product import steps_in_turns, training_of
from benchmarks.timing import Work, print_ratios
from shiftlab.hardware import has_native_bf16

BATCH = 16
KD = f"method=kd data=office31 data.source=dslr data.target=webcam data.batch_size={BATCH}"


def run(device: torch.device) -> None:
    for precision in ["32-true", *["bf16-mixed"] * has_native_bf16(device)]:
        training = training_of(
            f"{KD} teacher=resnet50 model=resnet18 trainer.precision={precision}"
        )
        rivals = {"a live teacher, float32": _plain_step(training.method.net.classes, device)}
        work = f"KD step, ResNet-50 to ResNet-18, {BATCH} images, {precision}"
        print_ratios(work, steps_in_turns(training, rivals, steps=2))


def _plain_step(classes: int, device: torch.device) -> Work:
    teacher = resnet50(num_classes=classes).to(device).eval()
    student = resnet18(num_classes=classes).to(device)
    optimizer = torch.optim.SGD(student.parameters(), 2e-3, 0.9, weight_decay=5e-4, nesterov=True)
    x = torch.randn(BATCH, 3, 224, 224, device=device)
    y = torch.randint(classes, (BATCH,), device=device)

    def step() -> None:
        with torch.no_grad():
            taught = (teacher(x) / 4).softmax(dim=1)
        z = student(x)
        kl = 16 * kl_div((z / 4).log_softmax(dim=1), taught, reduction="batchmean")
        optimizer.zero_grad()
        (0.6 * cross_entropy(z, y) + 0.4 * kl).backward()
        optimizer.step()

    return step
