import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from shiftlab.data.mixing import CutMix, DomainMix, Mixup

# Image n has the label n, and is lit only in channel n, so a channel's mean is that image's share.
LABELS, DOMAINS = torch.arange(6), torch.arange(6) // 2
IMAGES = torch.eye(6)[..., None, None].expand(6, 6, 8, 8).contiguous()


def mixed(kind, seed, domains=DOMAINS):
    torch.manual_seed(seed)
    return kind(alpha=1.0, classes=6)(IMAGES.clone(), LABELS, domains)


@pytest.mark.parametrize("kind", [Mixup, CutMix, DomainMix])
@given(seed=st.integers(0, 999))
def test_the_labels_shares_are_those_of_the_pixels_with_one_ratio_a_batch(kind, seed):
    x, shares = mixed(kind, seed)
    torch.testing.assert_close(x.mean(dim=(2, 3)), shares)
    torch.testing.assert_close(shares.sum(dim=1), torch.ones(6))
    assert len(shares.diagonal().unique()) == 1


def partners_of_the_first(kind):
    return set(sum(mixed(kind, seed)[1][0] for seed in range(60)).nonzero().flatten().tolist()) - {
        0
    }


def test_partners_come_from_the_whole_batch_or_from_the_other_domains():
    assert partners_of_the_first(Mixup) == partners_of_the_first(CutMix) == {1, 2, 3, 4, 5}
    assert partners_of_the_first(DomainMix) == {2, 3, 4, 5}


def test_domainmix_leaves_a_batch_of_one_domain_as_it_is():
    assert torch.equal(mixed(DomainMix, 0, torch.zeros(6))[0], IMAGES)
