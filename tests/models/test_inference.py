"""What makes a fixed trunk, or its first layers, cheaper changes no result."""

import threading

import pytest
import torch
from torch import nn

from shiftlab.models.heads import Dropout
from shiftlab.models.inference import _LinearByOneDNN, side_by_side
from shiftlab.models.net import Architecture, build_net
from shiftlab.preprocessing import Preprocessing


@pytest.fixture
def two_threads():
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    yield
    torch.set_num_threads(before)


def threads_of_a_new_thread():
    found = []
    (thread := threading.Thread(target=lambda: found.append(torch.get_num_threads()))).start()
    thread.join()
    return found[0]


def test_batches_run_at_once_on_a_core_each_and_come_in_order(two_threads):
    both = threading.Barrier(2, timeout=30)

    def work(batch):
        both.wait()
        return batch, torch.get_num_threads()

    assert list(side_by_side(work, range(6))) == [(batch, 1) for batch in range(6)]
    assert (torch.get_num_threads(), threads_of_a_new_thread()) == (2, 2)
    assert list(side_by_side(lambda _: torch.get_num_threads(), [0])) == [2]


def test_an_error_ends_it_after_the_batches_before_it(two_threads):
    batches = iter([1, 2, 0, *[1] * 20])
    answers = side_by_side(lambda batch: 2 // batch, batches)
    assert (next(answers), next(answers)) == (2, 1)
    with pytest.raises(ZeroDivisionError):
        next(answers)
    assert len(list(batches)) == 18
    assert threads_of_a_new_thread() == 2


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="needs oneDNN")
@pytest.mark.parametrize("trunk", ["test_vit", "test_convnext"])
def test_linear_layers_give_the_same_by_onednn(trunk):
    net = build_net(Architecture(trunk, "linear", ("a",), Preprocessing(32))).eval()
    x = torch.rand(3, 3, 32, 32)
    with torch.no_grad(), torch.profiler.profile() as profile, _LinearByOneDNN():
        ours = net.trunk(x)
    assert "aten::mkldnn_linear" in {event.name for event in profile.events()}
    torch.testing.assert_close(ours, net.trunk(x))


def test_dropout_keeps_each_unit_half_of_the_time_and_apart_from_the_others():
    torch.manual_seed(0)
    kept = Dropout(0.5)(torch.ones(4001, 11))
    assert kept.unique().tolist() == [0, 2]
    assert (kept.T.cov() - torch.eye(11)).abs().max() < 0.07
    assert (kept.mean(dim=0) - 1).abs().max() < 0.06
    assert Dropout(0.5).eval()(kept) is kept


def test_frozen_share_keeps_the_first_layers_and_their_statistics(project):
    words = "method=mcc", "model=small_bn", "model.frozen_share=0.2", "trainer.precision=32-true"
    short, long = (project.train(*words, f"steps={n}").weights for n in (4, 8))
    net = build_net(Architecture("small_bn", "mlp", ("a",), Preprocessing(16)))
    layers = [n for n, m in net.named_modules() if isinstance(m, nn.Conv2d | nn.BatchNorm2d)]
    stayed = [
        all(torch.equal(short[key], long[key]) for key in short if key.startswith(f"net.{name}."))
        for name in layers
    ]
    assert (stayed[:2], stayed[-2:]) == ([True, True], [False, False])
