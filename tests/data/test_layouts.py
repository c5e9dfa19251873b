"""Every way in which the named datasets are found on disk gives the same rows."""

import pytest

from shiftlab.data.task import Splitting, build_task
from shiftlab.errors import UserError
from tests.data.copies import link_images, open_named, rows

# Each in the order of its published spelling, which lower case would change.
CLASSES = {
    "office31": ["back_pack", "bike"],
    "officehome": ["Alarm_Clock", "TV", "Table", "ToothBrush"],
    "pacs": ["dog", "house"],
    "domainnet": ["The_Eiffel_Tower", "t-shirt", "table", "train"],
}
FILES = [f"{number}.jpg" for number in range(5)]
LAYOUTS = {
    ("office31", "amazon"): ["amazon/images", "office31/amazon/images", "office31/amazon"],
    ("officehome", "real_world"): [
        "OfficeHomeDataset_10072016/Real World",
        "office_home/Real World",
        "office-home/Real_World",
        "Real_World",
        "office_home/real_world",
        "officehome/real",
        "OfficeHome/RealWorld",
    ],
    ("pacs", "art_painting"): [
        "kfold/art_painting",
        "PACS/art_painting",
        "pacs/images/art_painting",
        "images/art_painting",
        "PACS/artpainting",
        "art_painting",
    ],
    ("domainnet", "real"): ["real", "domain_net/real", "domainnet/real", "DomainNet/real"],
}


def write(root, folder, classes, files=FILES):
    link_images(root, [f"{folder}/{name}/{file}" for name in classes for file in files])


def unsplit(dataset):
    return [(name, file, None) for name in CLASSES[dataset] for file in FILES]


@pytest.mark.parametrize(
    ("dataset", "domain", "folder"),
    [(*key, folder) for key, folders in LAYOUTS.items() for folder in folders],
)
@pytest.mark.parametrize("spell", [str, str.lower])
def test_every_layout_and_spelling(tmp_path, dataset, domain, folder, spell):
    write(tmp_path, folder, map(spell, CLASSES[dataset]))
    assert rows(open_named(dataset, domain, tmp_path)) == unsplit(dataset)


def test_dassls_train_and_val_folders_are_merged(tmp_path):
    write(tmp_path, "office_home_dg/art/train", CLASSES["officehome"], FILES[1:])
    write(tmp_path, "office_home_dg/art/val", CLASSES["officehome"], FILES[:1])
    assert rows(open_named("officehome", "art", tmp_path)) == unsplit("officehome")


def test_classes_called_train_and_val_stay_classes(tmp_path):
    write(tmp_path, "real", ["train", "val"])
    assert set(open_named("domainnet", "real", tmp_path).labels) == {"train", "val"}


def test_pacs_ignores_its_lists_and_their_numbers(tmp_path):
    write(tmp_path, "PACS/photo", CLASSES["pacs"])
    (tmp_path / "PACS" / "image_list").mkdir()
    for name in ("image_list/photo_train.txt", "photo_train.txt", "photo_test.txt"):
        (tmp_path / "PACS" / name).write_text("photo/dog/0.jpg 1\nphoto/house/0.jpg 6\n")
    assert rows(open_named("pacs", "photo", tmp_path)) == unsplit("pacs")


@pytest.mark.parametrize(
    ("dataset", "sizes"),
    [
        ("office31", {"amazon": (2253, 564), "dslr": (398, 100), "webcam": (636, 159)}),
        (
            "officehome",
            {
                "art": (1941, 486),
                "clipart": (3492, 873),
                "product": (3551, 888),
                "real_world": (3485, 872),
            },
        ),
    ],
)
def test_the_split_sizes_of_table_11(tmp_path, dataset, sizes):
    for domain, size in sizes.items():
        link_images(tmp_path, [f"{domain}/{n * n % 61}/{n}.jpg" for n in range(sum(size))])
    *sources, target = (open_named(dataset, domain, tmp_path) for domain in sizes)
    task, _ = build_task(sources, target, split_seed=0, splitting=Splitting())
    pairs = zip(task.src_train + task.target_train, task.src_val + task.test, strict=True)
    assert {train.domain: (len(train.rows), len(val.rows)) for train, val in pairs} == sizes


def write_lists(folder, domain, above, classes, first_number=0):
    """Numbered against the alphabet, as Office-Home's are. 0.jpg is each class's test image."""
    folder.mkdir(exist_ok=True)
    numbered = list(enumerate(reversed(classes), first_number))
    for split, files in (("train", FILES[1:]), ("test", FILES[:1])):
        lines = [f"{above}/{name}/{file} {n}\n" for n, name in numbered for file in files]
        (folder / f"{domain}_{split}.txt").write_text("".join(lines))


def as_listed(dataset):
    return [(name, file, file == "0.jpg") for name, file, _ in unsplit(dataset)]


@pytest.mark.parametrize("first_number", [0, 1])
@pytest.mark.parametrize(
    ("dataset", "domain", "on_disk", "lists"),
    [
        ("office31", "amazon", "amazon/images", "."),
        ("officehome", "real_world", "real", "."),
        ("officehome", "real_world", "Real World", "."),
        *[("domainnet", "real", "real", lists) for lists in (".", "image_list", "splits", "txt")],
    ],
)
def test_lists_give_the_split_and_folders_the_labels(
    tmp_path, dataset, domain, on_disk, lists, first_number
):
    write(tmp_path / dataset, on_disk, CLASSES[dataset])
    name = on_disk.removesuffix("/images")
    write_lists(tmp_path / dataset / lists, name, on_disk, CLASSES[dataset], first_number)
    assert rows(open_named(dataset, domain, tmp_path)) == as_listed(dataset)


@pytest.fixture
def train_list(tmp_path):
    write(tmp_path, "real", CLASSES["domainnet"])
    write_lists(tmp_path, "real", "real", CLASSES["domainnet"])
    return tmp_path / "real_train.txt"


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: "\ufeff" + text.replace("\n", " \r\n\r\n"),
        lambda text: text.replace(" ", "\t").rstrip(),
        lambda text: text.replace("real/", "./real/"),
        lambda text: text.replace("real/", "/home/a b/my data 2/real/"),
        lambda text: text.replace("real/", "D:/data/real/").replace("/", "\\"),
        lambda text: text.replace("real/", ""),
        lambda text: text.replace("The_Eiffel_Tower", "The Eiffel Tower"),
        lambda text: "".join(sorted(text.splitlines(keepends=True) * 2)),
    ],
)
def test_a_list_reads_the_same_however_it_was_saved(tmp_path, train_list, resave):
    train_list.write_bytes(resave(train_list.read_text()).encode())
    assert rows(open_named("domainnet", "real", tmp_path)) == as_listed("domainnet")


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text + "real/table/9.jpg 1", r"lacks 1 of .*real_train.txt: table/9.jpg"),
        (lambda text: text + "real/table/0.jpg 1", "both list table/0.jpg"),
        (lambda text: text + "real/tab", "line 17: expected"),
        (lambda text: text.replace("real/", "sketch/"), "images of sketch, which is not real"),
        (lambda text: "\n", "lists no images"),
    ],
)
def test_a_wrong_list_is_refused(tmp_path, train_list, damage, message):
    train_list.write_text(damage(train_list.read_text()))
    with pytest.raises(UserError, match=message):
        open_named("domainnet", "real", tmp_path)


def test_half_a_pair_of_lists_is_refused_and_none_is_noted(tmp_path, train_list, capsys):
    train_list.unlink()
    with pytest.raises(UserError, match=r"real_test\.txt but not real_train\.txt"):
        open_named("domainnet", "real", tmp_path)
    (tmp_path / "real_test.txt").unlink()
    assert open_named("domainnet", "real", tmp_path).held_out is None
    assert "seeded 80/20 split instead of the official one" in capsys.readouterr().err


def test_unlisted_images_are_left_out_and_counted(tmp_path, train_list, capsys):
    write(tmp_path, "real", ["table"], ["8.jpg", "9.jpg"])
    assert rows(open_named("domainnet", "real", tmp_path)) == as_listed("domainnet")
    assert "ignoring 2 images" in capsys.readouterr().err
