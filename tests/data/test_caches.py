import pickle

import numpy as np
import pytest
import torch
from PIL import Image
from torchvision.transforms import v2

from shiftlab.data.augmentations import crop_flip
from shiftlab.data.domain import ImageArray, ImageFiles
from shiftlab.data.features import Features
from shiftlab.data.pixels import CachedPixels
from shiftlab.data.split import Split
from shiftlab.data.task import Part
from shiftlab.models.tap import Tap
from shiftlab.preprocessing import Preprocessing, open_image
from shiftlab.storage import cached_file
from tests.helpers import digit_image, small_net

CPU = torch.device("cpu")
ROWS = np.array([2, 0, 2, 1])


class Counted(ImageArray):
    opened = 0

    def open(self, row):
        self.opened += 1
        return super().open(row)


def noise(count=3, seed=0):
    return Counted(np.random.default_rng(seed).integers(256, size=(count, 16, 16, 3), dtype="u1"))


def test_pixels_equal_torchvisions_resize_and_centre_crop(tmp_path):
    paths = [tmp_path / f"{number}.png" for number in range(3)]
    for path, size in zip(paths, [(64, 32), (32, 48), (40, 40)], strict=True):
        digit_image(3, 0, (1, 0.5, 0.2), size).save(path)
    for fraction, steps in (
        (None, [v2.Resize((14, 14))]),
        (0.875, [v2.Resize(16), v2.CenterCrop(14)]),
    ):
        transform = v2.Compose([*steps, v2.PILToTensor()])
        expected = torch.stack([transform(Image.open(paths[row])) for row in ROWS])
        assert torch.equal(
            CachedPixels(ImageFiles(paths), Preprocessing(14, fraction)).take(ROWS), expected
        )


def test_images_are_decoded_once_per_size():
    images = noise()
    for size in (16, 16, 8):
        CachedPixels(images, Preprocessing(size)).take(ROWS)
    assert images.opened == 6


def test_every_way_of_saving_a_picture_gives_the_same_pixels(tmp_path):
    grey = digit_image(4, 0, size=(12, 20)).convert("L")
    values = np.asarray(grey)
    turned = Image.Exif()
    turned[0x0112] = 6
    ink_on_nothing = np.dstack([np.zeros((*values.shape, 3), "u1"), 255 - values])
    grey.save(tmp_path / "grey.png")
    grey.convert("RGBA").save(tmp_path / "opaque.png")
    grey.convert("P").save(tmp_path / "palette.png")
    grey.convert("CMYK").save(tmp_path / "cmyk.tif")
    grey.rotate(90, expand=True).save(tmp_path / "turned.png", exif=turned)
    Image.fromarray(values.astype("u2") * 257).save(tmp_path / "16-bit.png")
    Image.fromarray(ink_on_nothing).save(tmp_path / "transparent.png")
    for path in tmp_path.glob("*.*"):
        assert np.array_equal(open_image(path), grey.convert("RGB")), path.name


def test_features_equal_the_trunks_and_are_computed_once_per_weights():
    net, pixels, calls = small_net("small_bn"), CachedPixels(noise(), Preprocessing(16)), []
    expected = net.eval().trunk(pixels.take(ROWS) / 255)
    net.train().trunk.register_forward_hook(lambda module, x, y: calls.append(len(y)))
    for _ in range(2):
        torch.testing.assert_close(Features(Tap(net), pixels, CPU).take(ROWS), expected)
    assert calls == [3]
    assert net.trunk.training

    net.trunk.backbone[0].bias.data += 1
    assert not torch.allclose(Features(Tap(net), pixels, CPU).take(ROWS), expected)


def test_workers_are_sent_a_path_and_not_the_contents():
    pixels = CachedPixels(noise(50), Preprocessing(16))
    for inputs in (pixels, Features(Tap(small_net()), pixels, CPU)):
        expected, sent = inputs.take(ROWS), pickle.dumps(inputs)
        assert len(sent) < 2000
        assert torch.equal(pickle.loads(sent).take(ROWS), expected)


def test_a_batch_from_several_domains_keeps_its_order():
    a, b = noise(seed=1), noise(seed=2)
    parts = [Part("a", a, np.array([0, 2])), Part("b", b, np.array([1, 2]))]
    split = Split(parts, lambda part: CachedPixels(part.images, Preprocessing(16)))
    expected = np.stack([b.pixels[2], a.pixels[0], b.pixels[1], b.pixels[2], a.pixels[2]])
    assert np.array_equal(split.take(np.array([3, 0, 2, 3, 1])).permute(0, 2, 3, 1), expected)


def test_a_failed_write_leaves_nothing_that_reads_as_complete():
    def fail(path):
        path.write_text("half")
        raise OSError("disk full")

    with pytest.raises(OSError, match="disk full"):
        cached_file("entry", fail)
    assert cached_file("entry", lambda path: path.write_text("whole")).read_text() == "whole"


def test_flipping_on_the_device_gives_torchvisions_crop_and_flip():
    parts = [Part(name, noise(5, seed), np.arange(5)) for seed, name in enumerate("ab")]
    split = Split(parts, lambda part: CachedPixels(part.images, Preprocessing(12, 0.75)))
    ids = np.array([7, 0, 9, 3, 3, 5, 1, 8])
    torch.manual_seed(0)
    expected = split.take(ids, v2.Compose([v2.RandomCrop(12), v2.RandomHorizontalFlip()]))
    torch.manual_seed(0)
    drawn = split.fetch(ids, crop_flip(12), on_gpu=False)
    assert 0 < drawn.flips.sum() < len(ids)
    assert torch.equal(drawn.on(CPU), expected)
