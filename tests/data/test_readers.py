import unicodedata

import numpy as np
import pytest

from shiftlab.data.readers.class_folders import ClassFolders
from shiftlab.data.readers.digits import Digits
from shiftlab.data.readers.mnistm import MNISTM
from shiftlab.errors import UserError
from tests.helpers import CLASSES, digit_image, write_mnistm, write_office


def read(root):
    return ClassFolders(root=str(root), folders=["office31", "."]).read("amazon", ["amazon"])


def test_every_layout_gives_the_same_domain(tmp_path):
    write_office(tmp_path / "original" / "office31")
    write_office(tmp_path / "plain", inner=".")
    original, plain = read(tmp_path / "original"), read(tmp_path / "plain")
    assert original.labels.tolist() == plain.labels.tolist() == np.repeat(CLASSES, 10).tolist()
    assert original.images.digest == plain.images.digest


def test_clutter_changes_nothing(tmp_path):
    write_office(tmp_path)
    clean, images = read(tmp_path), tmp_path / "amazon" / "images"
    digest = clean.images.digest
    for name in (".ipynb_checkpoints/0.png", "__MACOSX/0.png", "one/._0.png", "one/.cache/0.png"):
        (images / name).parent.mkdir(exist_ok=True)
        digit_image(0, 0).save(images / name)
    (images / "empty").mkdir()
    (images / "one" / "Thumbs.db").write_bytes(b"\0")
    assert read(tmp_path).images.digest == digest
    assert read(tmp_path).labels.tolist() == clean.labels.tolist()


def test_upper_case_suffixes_subfolders_and_decomposed_accents_are_read(tmp_path):
    folder = tmp_path / "amazon" / unicodedata.normalize("NFD", "café") / "more"
    folder.mkdir(parents=True)
    digit_image(0, 0).save(folder / "A.JPG")
    assert read(tmp_path).labels.tolist() == [unicodedata.normalize("NFC", "café")]


def test_digit_domains_share_no_image():
    mnist, photo, uci = (Digits().read(name, []) for name in ("mnist", "photo", "uci"))
    assert [len(domain.images) for domain in (mnist, photo, uci)] == [4000, 1000, 1797]
    for domain in (mnist, photo, uci):
        assert sorted(set(domain.labels)) == list("0123456789")
    # On a plain patch a photo digit is its source digit or its negative, so a shared one would
    # correlate almost perfectly with its twin.
    a, b = mnist.images.pixels.reshape(4000, -1), photo.images.pixels.mean(-1).reshape(1000, -1)
    assert np.abs(np.corrcoef(b, a)[:1000, 1000:]).max() < 0.999


def test_mnistm_keeps_the_official_splits(tmp_path):
    write_mnistm(tmp_path)
    for name in ("mnist", "mnistm"):
        domain = MNISTM(root=str(tmp_path)).read(name, [])
        assert domain.held_out.tolist() == [False] * 60 + [True] * 30
        assert domain.labels.tolist() == ["0", "1", "2"] * 30


def test_a_list_saved_on_windows_reads_the_same_and_a_bad_line_is_named(tmp_path):
    write_mnistm(tmp_path)
    reader, listing = MNISTM(root=str(tmp_path)), tmp_path / "mnist_m" / "mnist_m_train_labels.txt"
    clean, text = reader.read("mnistm", []), listing.read_text()
    listing.write_bytes(f"{text}\n".replace(" ", "\t").replace("\n", " \r\n").encode("utf-8-sig"))
    saved = reader.read("mnistm", [])
    assert (saved.images.paths, saved.labels.tolist()) == (
        clean.images.paths,
        clean.labels.tolist(),
    )

    listing.write_text(text.replace("1.png 1", "1.png 12", 1))
    with pytest.raises(UserError, match=r"line 2: expected .* found '1.png 12'"):
        reader.read("mnistm", [])


def test_a_truncated_mnist_file_is_named(tmp_path):
    write_mnistm(tmp_path)
    file = tmp_path / "MNIST" / "raw" / "train-images-idx3-ubyte"
    file.write_bytes(file.read_bytes()[:-784])
    with pytest.raises(UserError, match=r"train-images-idx3-ubyte .* damaged"):
        MNISTM(root=str(tmp_path)).read("mnist", [])
