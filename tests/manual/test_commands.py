"""Each page's commands, in their order: checked as they are written, and run at a tiny budget."""

import re
import shlex
import shutil
from pathlib import Path
from string import Template

import pytest

from shiftlab.cli.arguments import parse_arguments
from shiftlab.cli.main import main
from shiftlab.config.mistakes import checked
from shiftlab.config.overrides import key_of
from shiftlab.config.sweeps import axes_of, plan_sweeps
from tests.helpers import CLASSES, REPOSITORY, digit_image, write_mnist, write_mnistm
from tests.own_data.folders import fill_in

PAGES = [REPOSITORY / "README.md", *sorted(REPOSITORY.glob("docs/*.md"))]
TESTED_ELSEWHERE = "data download", "--config-dir"  # They need a server, or the user's own code.
TINY = [
    "steps=2",
    "validations=2",
    "++pretrain.steps=2",
    "++pretrain.validations=1",
    "data.image_size=32",
    "data.batch_size=4",
    "++pretrain.batch_size=4",
    "model.pretrained=false",
    "++teacher.pretrained=false",
    "++teacher.image_size=null",
    "search.trials=1",
    "search.reruns=0",
    "search.workers=1",
    "logger=none",
]
TINY_SHIFT = [
    "--model",
    "mlp",
    "--image-size",
    "8",
    "--epochs",
    "2",
    "--trials",
    "1",
    "--max-images",
    "100",
]
DOMAINS = {
    "PACS": ("art_painting", "cartoon", "photo", "sketch"),
    "officehome": ("art", "clipart", "product", "real_world"),
}


def commands_of(page):
    variables = {}
    for block in re.findall(r"^```\w*\n(.*?)^```", page.read_text("utf-8"), re.S | re.M):
        for line in block.replace("\\\n", " ").splitlines():
            if assigned := re.fullmatch(r'([A-Z]+)="?(.*?)"?', line):
                variables[assigned[1]] = assigned[2]
            elif line.startswith("shiftlab ") and not any(map(line.count, TESTED_ELSEWHERE)):
                yield shlex.split(Template(line).substitute(variables), comments=True)[1:]


def shrunk(command, words):
    """One job of a sweep, on its dataset's default task and on this machine."""
    with checked(request := parse_arguments(words).request):
        if command == "train":
            plan_sweeps(request)
        axes = axes_of(request)
    own = [
        "method=mcc" if {"method=mcc", "method=all"} & set(each) else each[-1]
        for key, each in axes.items()
        if "launcher" not in key
    ]
    if command == "search" and "method" not in axes and "experiment" in axes:
        own.append("method=mcc")
    replaced = set(map(key_of, TINY))
    longer = ["steps=8", "validations=8"] * any("=ems" in word for word in own)  # for a regression
    kept = [word for word in own if key_of(word) not in replaced]
    return [*kept, *TINY, *longer, *parse_arguments(words).flags]


def write_classes(folder, tint, flat=False):
    for digit, name in enumerate(CLASSES):
        (place := Path(folder, "" if flat else name)).mkdir(parents=True, exist_ok=True)
        for number in range(30):
            digit_image(digit, number, tint).save(place / f"{name}-{number}.png")


@pytest.fixture
def reader(project):
    """Someone with the datasets, folders and runs that the pages speak of."""
    for dataset, domains in DOMAINS.items():
        for number, domain in enumerate(domains):
            write_classes(f"data/{dataset}/{domain}", (1, number / 4, 0.5))
    write_mnistm(Path("data"), classes=10)
    write_mnist(Path("data"))  # More training digits, for Colored MNIST's shift.
    for number, folder in enumerate(["labeled", "labeled-images"]):
        write_classes(folder, (number / 2, 1, 1))
    for number, folder in enumerate(["unlabeled", "images", "new-images", "photos"]):
        write_classes(folder, (0.2, 1, number / 4), flat=True)
    project.train("out=logs/earlier")
    shutil.copytree("logs/earlier", "RUN")
    return project


@pytest.mark.manual
@pytest.mark.parametrize("page", [p for p in PAGES if any(commands_of(p))], ids=lambda p: p.stem)
def test_its_commands_run(reader, page):
    if page.stem == "distillation":
        reader.train("out=best")
    for command, *words in commands_of(page):
        if command in ("train", "search") and "--help" not in words:
            words = shrunk(command, words)
        elif words[:1] == ["shift"]:
            words += TINY_SHIFT
        assert main([command, *words]) == 0, (command, words, reader.capsys.readouterr().err)
        if command == "suggest":
            fill_in(Path("to-label.csv"))


@pytest.mark.manual
def test_the_python_example_of_own_data_runs(reader):
    page = (REPOSITORY / "docs" / "own-data.md").read_text("utf-8")
    Path("RUN").rename("small")
    Path("photos").rename("more-photos")
    digit_image(0, 0).save("photo.jpg")
    exec(re.search(r"```python\n(import shiftlab.*?)```", page, re.S)[1])
    assert len(reader.capsys.readouterr().out.splitlines()) == 1 + 90 + 1
    assert Path("model.onnx").is_file()
