import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn.functional import normalize, one_hot
from torch.testing import assert_close

from shiftlab.losses import feature_maps, logit_matching, relations
from shiftlab.losses.contrast import Contrast, OtherClasses

ON_MAPS = {
    "at": feature_maps.attention_gap,
    "ft": feature_maps.factor_gap,
    "nst": feature_maps.selectivity_gap,
    "sp": relations.similarity_gap,
}
ON_VECTORS = {
    "pkt": relations.neighbour_kl,
    "distance": relations.distance_gap,
    "angle": relations.angle_gap,
    "cc": lambda s, t: relations.kernel_gap(s, t, 0.4, 2),
}
seeds = st.integers(0, 999)


def draw(seed, *shape):
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed)).double()


@pytest.mark.parametrize("name", ON_MAPS | ON_VECTORS)
@given(seed=seeds, size=st.integers(3, 6))
def test_a_gap_is_zero_for_a_scaled_copy_of_the_teacher_and_only_then(name, seed, size):
    loss, shape = (ON_MAPS[name], (5, 2, 2)) if name in ON_MAPS else (ON_VECTORS[name], (5,))
    student, teacher = draw(seed, 2, size, *shape)
    assert abs(loss(3 * teacher, teacher)) < 1e-8 < loss(student, teacher)


@pytest.mark.parametrize("name", ON_VECTORS)
@pytest.mark.parametrize("noise", [0, 1e-9])
def test_an_image_drawn_twice_gives_no_huge_gradient(name, noise):
    student, teacher = draw(0, 2, 5, 4)[:, [0, 0, 1, 2, 3, 4]]
    student = (student + noise * draw(1, 6, 4)).requires_grad_()
    ON_VECTORS[name](student, teacher).backward()
    assert student.grad.abs().max() < 1


@given(seeds, st.sampled_from([(9, 7, 2), (2, 3, 4)]))
def test_nst_is_the_mmd_of_all_channel_pairs_in_both_of_its_forms(seed, sizes):
    student, teacher = (draw(seed + n, 2, sizes[n], sizes[2], sizes[2]) for n in (0, 1))
    s, t = (normalize(x.flatten(2), dim=2) for x in (student, teacher))

    def k(x, y):
        return (x[:, :, None] * y[:, None]).sum(dim=3).square().mean()

    assert_close(feature_maps.selectivity_gap(student, teacher), k(s, s) + k(t, t) - 2 * k(s, t))


@given(seeds, st.floats(0, 1))
def test_dkd_weights_a_mixed_images_two_labels_by_their_shares(seed, ratio):
    s, t = draw(seed, 2, 4, 5)
    first, second = torch.tensor([0, 1, 2, 4]), torch.tensor([3, 1, 0, 2])
    shares = ratio * one_hot(first, 5).double() + (1 - ratio) * one_hot(second, 5).double()
    a, b, mixed = (logit_matching.decoupled_kl(s, t, y, 2.0) for y in (first, second, shares))
    assert_close(mixed, ratio * a + (1 - ratio) * b)


@given(st.lists(st.integers(0, 4), min_size=2, max_size=12).filter(lambda y: len(set(y)) > 1))
def test_crds_negatives_are_uniform_over_all_images_of_the_other_classes(labels):
    torch.manual_seed(0)
    labels = torch.tensor(labels)
    for y, negatives in zip(labels, OtherClasses(labels)(labels, 4000), strict=True):
        shares = negatives.bincount(minlength=len(labels)) / 4000
        assert not shares[labels == y].any()
        assert_close(shares, (labels != y) / (labels != y).sum(), atol=0.04, rtol=0)


def test_crd_remembers_one_view_of_an_image_drawn_twice():
    contrast, embeddings = Contrast(4, 3, 0.07, momentum=0).double(), draw(0, 3, 3)
    contrast(embeddings, embeddings, torch.tensor([2, 0, 2]), torch.tensor([[1], [1], [3]]))
    assert_close(contrast.of_student.bank[[2, 0]], normalize(embeddings[:2]))
