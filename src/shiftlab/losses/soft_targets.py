from torch import Tensor
from torch.nn.functional import kl_div

from shiftlab.losses.precision import full_precision


@full_precision
def soft_kl(student: Tensor, teacher: Tensor, temperature: float) -> Tensor:
    """T² · mean KL(p_teacher ‖ p_student), with p = softmax(logits / T) for shape (N, C)."""
    log_s = (student / temperature).log_softmax(dim=1)
    log_t = (teacher / temperature).log_softmax(dim=1)
    return temperature**2 * kl_div(log_s, log_t, reduction="batchmean", log_target=True)
