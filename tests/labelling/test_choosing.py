import pytest
import torch
from torch.nn.functional import one_hot

from shiftlab.labelling.choosing import most_helpful, votes_of
from shiftlab.labelling.page import shortcuts
from shiftlab.losses.propagation import centred_units, neighbour_graph

CLUSTER = torch.arange(4).repeat_interleave(15)


def graph(seed):
    noise = torch.randn(len(CLUSTER), 4, generator=torch.Generator().manual_seed(seed))
    return neighbour_graph(centred_units(one_hot(CLUSTER) + 0.05 * noise), 10, 2.0)


@pytest.mark.parametrize("seed", range(3))
def test_it_asks_first_where_good_candidates_disagree(seed):
    rival, poor = CLUSTER.where(CLUSTER != 2, 0), CLUSTER.where(CLUSTER != 3, 0)
    votes = votes_of(torch.stack([CLUSTER, rival, poor]), torch.tensor([0.0, 0.0, -2.0]), 4)
    assert CLUSTER[most_helpful(votes, graph(seed), 1)].tolist() == [2]


@pytest.mark.parametrize("seed", range(3))
def test_where_all_agree_it_covers_each_region_that_no_label_has(seed):
    votes = one_hot(CLUSTER).float()
    assert sorted(CLUSTER[most_helpful(votes, graph(seed), 4)].tolist()) == [0, 1, 2, 3]
    assert sorted(CLUSTER[most_helpful(votes, graph(seed), 2, [0, 20])].tolist()) == [2, 3]


def test_no_row_is_asked_for_twice():
    rows = most_helpful(one_hot(CLUSTER).float(), graph(0), 100, asked=[3, 4])
    assert sorted(rows) == sorted(set(range(60)) - {3, 4})


def test_each_class_gets_a_key_of_its_own_and_a_digit_gets_itself():
    keys = shortcuts(["cat", "Cow", "car", "1", "10", "猫"])
    assert (keys["1"], keys["Cow"], len(set(keys.values()))) == ("1", "c", 6)
    assert shortcuts([f"class {n}" for n in range(13)]) == {}
