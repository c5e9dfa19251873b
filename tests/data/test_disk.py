"""The image cache on a small disk, without one, and after a killed writer."""

import errno
import os
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from shiftlab.data.domain import ImageArray
from shiftlab.data.pixels import CachedPixels, Pixels
from shiftlab.errors import UserError
from shiftlab.preprocessing import Preprocessing
from shiftlab.storage import cache_root, cached_file
from shiftlab.training.checkpointing import save_tensors
from tests.methods.watching import assert_same_training

KILLED_WRITER = """
import os, numpy as np
from shiftlab.data.domain import ImageArray
from shiftlab.data.pixels import CachedPixels
from shiftlab.preprocessing import Preprocessing

class Fatal(ImageArray):
    def open(self, row):
        return os._exit(9) if row == 500 else super().open(row)

CachedPixels(Fatal(np.load("images.npy")), Preprocessing(16))
"""


def test_too_little_room_for_all_domains_is_found_before_any_is_cached(project, monkeypatch):
    one_domain = 30 * 18 * 19 * 3
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=2 * one_domain))
    message = project.refusal("method=mcc")
    assert "need about 9" in message
    assert "data.cache_images=false" in message
    assert not list(cache_root().glob("pixels/*"))
    assert not project.runs()
    assert project.train("method=mcc", "data.cache_images=false").result["status"] == "ok"
    assert not list(cache_root().glob("pixels/*"))


@pytest.mark.parametrize(
    "words", ["method=sentry", "method=mcc model.frozen=true", "method=at prune=el2n"]
)
def test_without_the_image_cache_a_run_is_the_same_run(project, words):
    uncached = project.train(*words.split(), "data.cache_images=false", "out=uncached")
    assert not list(cache_root().glob("pixels/*"))
    os.environ["SHIFTLAB_CACHE"] = str(project.path / "other cache")
    cached = project.train(*words.split())
    assert_same_training(uncached, cached)
    assert uncached.result["hash"] == cached.result["hash"]


def test_without_the_image_cache_an_unreadable_image_is_still_named_first(project):
    (project.office / "webcam/images/one/3.png").write_bytes(b"")
    assert "one/3.png" in project.refusal("data.cache_images=false").replace(os.sep, "/")
    assert "Training" not in project.output


@pytest.mark.parametrize("fraction", [None, 0.875])
def test_the_size_is_foreseen_to_within_a_few_percent(fraction):
    images = ImageArray(np.zeros((200, 20, 30, 3), np.uint8))
    preprocessing = Preprocessing(16, fraction)
    foreseen = Pixels(images, preprocessing).missing_bytes()
    assert CachedPixels(images, preprocessing).path.stat().st_size == pytest.approx(foreseen, 0.02)
    assert Pixels(images, preprocessing).missing_bytes() == 0


def test_a_killed_writer_leaves_nothing_that_reads_as_a_cache():
    pixels = np.random.default_rng(0).integers(256, size=(600, 16, 16, 3), dtype=np.uint8)
    np.save("images.npy", pixels)
    assert subprocess.run([sys.executable, "-c", KILLED_WRITER], check=False).returncode == 9
    (remains,) = cache_root().glob("pixels/.partial-*")
    assert remains.stat().st_size > 0
    missing = Pixels(ImageArray(pixels), Preprocessing(16)).missing_bytes()
    assert missing == pixels.nbytes - remains.stat().st_size  # or they would block the next try
    cached = CachedPixels(ImageArray(pixels), Preprocessing(16))
    np.testing.assert_array_equal(cached.take(np.arange(600)).permute(0, 2, 3, 1), pixels)
    assert not remains.exists()


def test_a_disk_that_fills_up_is_named_and_keeps_no_remains():
    def write(path):
        path.write_bytes(b"half")
        raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.raises(UserError, match=r"The disk is full, so .*entry was not written"):
        cached_file("kind/entry", write)
    assert not list(cache_root().glob("kind/entry")) + list(cache_root().glob("kind/.partial*"))


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs Linux's full device")
def test_a_full_disk_leaves_the_last_checkpoint_whole(monkeypatch):
    save_tensors({"step": 1}, path := Path("last.ckpt"))
    with monkeypatch.context() as patch:
        patch.setattr(Path, "open", lambda _, mode: open("/dev/full", mode))  # noqa: PTH123, SIM115
        with pytest.raises(UserError, match="The disk is full"):
            save_tensors({"step": 2, "weights": torch.zeros(10**5)}, path)
    assert torch.load(path) == {"step": 1}
