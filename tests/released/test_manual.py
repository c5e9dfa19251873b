"""What the released manuals tell a reader to type still works."""

import pkgutil
import re
import shlex
import shutil
import sys
from contextlib import redirect_stdout, suppress
from fnmatch import filter as matching
from functools import cache
from io import StringIO
from pathlib import Path
from string import Template

import pytest
import yaml

import shiftlab
from shiftlab.cli.main import main
from tests.helpers import CLASSES, REPOSITORY, digit_image, write_mnist
from tests.released.history import MANUALS, unpack

pytestmark = pytest.mark.released

BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.S | re.M)
UPGRADING = re.compile(r"^### Upgrading.*?(?=^## |\Z)", re.S | re.M)
# Inline, these show a form or a report's label, and are not meant to be typed.
NOT_TYPED = re.compile(r"=(M|RUN|a,b)( |$)|=$|glob|teacher=vit_|method=\S*,")
ALL = "data.task=all", "method=all"  # The commands spell these out before they compose.
# These are run for real: the first by the test of one's own method, the others in test_stored.py.
FLAGS_WITH_A_FOLDER = "--config-dir", "--config-path", "--settings"
# The manual calls these groups' settings by their last name, beside each option.
DESCRIBED_GROUPS = {"method": [], "validator": [], "objective": ["method=kd"]}
# Every other setting belongs to one of these.
SITUATIONS = [
    ["data=office31", "method=mcc", "optimizer=sgd"],
    ["method=fitnet", "data=cmnist", "prune=el2n"],
    ["data=folders", "data.source=labeled", "data.target=unlabeled"],
    ["validator=ems"],
    ["data=celeba_blond"],
]
# What the page on extending names without an import path.
EXTENSION_POINTS = {
    "methods.uda.base.UDAModule": "total several_updates optimized_groups descend stage_of "
    "in_stage on_target_epoch over_target balance_target predictor current_step "
    "needs_pixels needs_head shapes_features",
    "methods.kd.kd.KD": "losses all_losses compares_images needs_hard_labels",
    "methods.kd.maps.MapKD": "read_maps",
    "methods.kd.warmup.WarmedUpKD": "warmup_losses",
    "validators.base.Validator": "reads score uses_target_labels",
    "validators.pool": "PoolValidator",
    "processes": "averaged gathered",
}
OWN_VALIDATOR = {
    "mine/source_rows.py": """
from shiftlab.validators.base import Validator

class Rows(Validator):
    reads = ("src_val",)

    def score(self, checkpoint):
        return float(len(checkpoint.splits["src_val"].logits))
""",
    "mine/validator/mine.yaml": """
_target_: source_rows.Rows
name: mine
reads_source: true
source_threshold: ${protocol.source_threshold}
""",
}


class Manual:
    def __init__(self, folder):
        self.folder, self.conf = folder, folder / "conf"
        pages = [folder / "README.md", *sorted(folder.glob("docs/*.md"))]
        self.text = "\n".join(page.read_text("utf-8") for page in pages)
        self.inline = set(re.findall(r"`([^`\n]+)`", BLOCK.sub("", self.text)))
        self.words = set(re.findall(r"\w[\w.]*", " ".join([*self.inline, *self.lines()])))

    def page(self, name):
        return (self.folder / "docs" / f"{name}.md").read_text("utf-8")

    def lines(self):
        variables = {}
        for _, block in BLOCK.findall(self.text):
            for line in block.replace("\\\n", " ").splitlines():
                if assigned := re.fullmatch(r'([A-Z]+)="?(.*?)"?', line):
                    variables[assigned[1]] = assigned[2]
                elif command := re.search(r'(?:^|--wrap ")(shiftlab [^"]*)', line):
                    yield Template(command[1]).substitute(variables)

    def commands(self):
        # In prose, a command that has no setting is only being named.
        inline = [span for span in sorted(self.inline) if re.match("shiftlab .*=", span)]
        return [tuple(shlex.split(line, comments=True)[1:]) for line in [*self.lines(), *inline]]

    def options(self, group):
        return sorted(path.stem for path in (self.conf / group).glob("[!_]*.yaml"))

    def settings_in(self, file):
        text = file.read_text("utf-8")
        values = yaml.safe_load(text) or {}
        values.pop("defaults", None)
        is_global = "@package _global_" in text or file.parent == self.conf
        return set(keys_of(values if is_global else {file.parent.name: values}))

    def settings(self):
        files = {self.conf / "config.yaml", *self.conf.glob("*/**/*.yaml")}
        files -= set(self.conf.glob("hydra/**/*.yaml"))
        return {key for file in files for key in self.settings_in(file)}

    def upgrade_steps(self):
        """The names that the changelog's later sections on upgrading speak of."""
        then, now = (
            set(UPGRADING.findall((root / "CHANGELOG.md").read_text("utf-8")))
            for root in (self.folder, REPOSITORY)
        )
        lines = set("".join(now).splitlines()) - set("".join(then).splitlines())
        return {name for line in lines for name in re.findall(r"`([\w.]+)(?::[^`]*)?`", line)}


@pytest.fixture(scope="module")
def manuals(tmp_path_factory):
    parts = "README.md", "CHANGELOG.md", "docs", "conf"
    return [Manual(unpack(c, tmp_path_factory.mktemp(c), *parts)) for c in MANUALS]


@pytest.fixture
def reader(project, manuals, monkeypatch):
    """Someone with the folders and the code of their own that the pages speak of."""
    for shade, folder in enumerate(["labeled", "long-tailed/amazon", "long-tailed/webcam"]):
        write_classes(folder, shade)
    write_classes("unlabeled", 3, flat=True)
    own = re.findall(r"`(mine/\S+)`:\n\n```\w+\n(.*?)```", manuals[0].page("extending"), re.S)
    for name, text in [*own, *OWN_VALIDATOR.items()]:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text, "utf-8")
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield project
    for module in ("mean_matching", "source_rows"):
        sys.modules.pop(module, None)


def write_classes(folder, shade, flat=False):
    for digit, name in enumerate(CLASSES):
        (place := Path(folder, "" if flat else name)).mkdir(parents=True, exist_ok=True)
        for number in range(5):
            digit_image(digit, number, (1, shade / 4, 0.5)).save(place / f"{digit}-{number}.png")


def keys_of(values, prefix=""):
    for key, value in values.items():
        yield f"{prefix}{key}"
        if isinstance(value, dict):
            yield from keys_of(value, f"{prefix}{key}.")


@cache
def todays_settings(*overrides):
    with redirect_stdout(StringIO()) as printed:
        assert main(["train", *overrides, "--cfg", "job"]) == 0, overrides
    return set(keys_of(yaml.load(printed.getvalue(), yaml.CSafeLoader)))


def commands_of(manuals, wanted):
    every = dict.fromkeys(words for manual in manuals for words in manual.commands())
    return [words for words in every if (words[0] in ("train", "search")) == wanted]


def values_of(word, manual):
    """The words that a sweep's word stands for."""
    key, _, value = word.partition("=")
    if pattern := re.fullmatch(r"glob\((.*)\)", value):
        return [f"{key}={name}" for name in matching(manual.options(key), pattern[1])]
    return [f"{key}={each}" for each in value.split(",")] if value else [word]


def refusal_of(words):
    try:
        shiftlab.compose(*words)
    except shiftlab.ShiftlabError as error:
        return str(error)
    return None


def test_each_train_and_search_command_composes(manuals, reader):
    """Once with each sweep's last value, and once for every other value."""
    jobs, swept = {}, {}
    for command in commands_of(manuals, True):
        flags = {word for word in command if word.startswith("-")}
        assert flags <= {"-m", "--dry-run", "--help", *FLAGS_WITH_A_FOLDER}, command
        if flags.isdisjoint(FLAGS_WITH_A_FOLDER):
            axes = [values_of(w, manuals[-1]) for w in command if "=" in w and w not in ALL]
            jobs[" ".join(command)] = last = [values[-1] for values in axes]
            for place, values in enumerate(axes):
                for word in values[:-1]:
                    swept.setdefault(word, [*last[:place], word, *last[place + 1 :]])
    assert len(jobs) > 50
    assert {"method=vid", "manipulation=mixup", "experiment=paper_kd_celeba"} <= swept.keys()
    assert not {name: why for name, job in (jobs | swept).items() if (why := refusal_of(job))}


@pytest.mark.parametrize("command", ["train", "search"])
def test_a_sweep_takes_every_task(project, capsys, command):
    shiftlab.command(f"{command} -m method=mcc data=office31 data.task=all --dry-run")
    assert capsys.readouterr().out.count("to do") == 6


def test_a_search_takes_every_method(project, capsys):
    shiftlab.command("search method=all data=office31 --dry-run")
    assert {"adda", "mcc_dann", "symnets"} <= set(re.findall(r"\w+", capsys.readouterr().out))


def test_each_other_command_parses(manuals, capsys):
    """Given an unknown option, a command names every word that it does not know, and stops."""
    commands = commands_of(manuals, False)
    for command in commands:
        with pytest.raises(SystemExit):
            main([*command, "--unknown"])
        assert capsys.readouterr().err.endswith("unrecognized arguments: --unknown\n"), command
    assert len({command[0] for command in commands}) == 6


def test_each_option_in_the_prose_is_in_a_commands_help(manuals, capsys):
    named = {s.split()[0] for m in manuals for s in m.inline if re.match(r"--\w", s)}
    commands = "train,search,report,predict,analyze gradcam,analyze shift,data download"
    for command in commands.split(","):
        with suppress(SystemExit):
            main([*command.split(), "--help"])
    assert "--skip-unreadable" in named
    assert named <= set(re.findall(r"--[\w-]+", capsys.readouterr().out))


def test_each_override_in_the_prose_is_planned(manuals, reader, capsys):
    typed = set()
    for manual in manuals:
        roots = manual.settings() | {path.name for path in manual.conf.iterdir()}
        for span in manual.inline:
            root = re.match(r"[+~]?(\w+)[\w.@]*=|~(recorded)", span)
            if root and root[root.lastindex] in roots and not NOT_TYPED.search(span):
                typed.add(span)
    assert {"balance=groups", "+trainer.profiler=simple", "~recorded.oracle"} <= typed
    write_mnist(Path("data"))
    for span in sorted(typed.difference(ALL)):
        capsys.readouterr()
        commands = (["train", *each, *span.split(), "--dry-run"] for each in SITUATIONS)
        assert any(main(words) == 0 for words in commands), (span, capsys.readouterr().err)


def test_each_option_of_a_group_remains(manuals):
    for manual in manuals:
        options = {path.relative_to(manual.conf) for path in manual.conf.glob("*/**/[!_]*.yaml")}
        named = {path for path in options if path.stem in manual.words}
        assert len(named) > 150
        assert not {path for path in named if not (REPOSITORY / "conf" / path).is_file()}


def test_each_setting_remains_or_has_an_upgrade_step(manuals):
    today = set().union(*(todays_settings(*situation) for situation in SITUATIONS))
    for manual in manuals:
        named = manual.settings() & manual.words
        assert {"patience_from", "data.reader.label_noise", "logger.timeout"} <= named
        gone = named - today - manual.upgrade_steps()
        assert not gone


@pytest.mark.parametrize("group", DESCRIBED_GROUPS)
def test_each_options_own_settings_remain_or_have_an_upgrade_step(manuals, group):
    named, gone = set(), set()
    for manual in manuals:
        upgraded = manual.upgrade_steps()
        for option in manual.options(group):
            for key in manual.settings_in(manual.conf / group / f"{option}.yaml"):
                if (name := key.removeprefix(f"{group}.")) != key and name in manual.words:
                    named.add(name)
                    today = todays_settings(*DESCRIBED_GROUPS[group], f"{group}={option}")
                    if key not in today and not {key, name} & upgraded:
                        gone.add(f"{group}={option} {key}")
    assert len(named) > 2
    assert not gone


def test_each_import_path_resolves(manuals):
    paths = {path for m in manuals for path in re.findall(r"\bshiftlab(?:\.\w+)+", m.text)}
    assert {"shiftlab.load", "shiftlab.losses.precision.full_precision"} <= paths
    for manual in manuals:  # A saved config, or a YAML of one's own, may name any of these.
        for file in manual.conf.rglob("*.yaml"):
            paths |= set(re.findall(r"_target_: (shiftlab[\w.]+)", file.read_text("utf-8")))
    for owner, names in EXTENSION_POINTS.items():
        paths |= {f"shiftlab.{owner}.{name}" for name in names.split()}
    for path in paths:
        pkgutil.resolve_name(path)


def test_ones_own_method_trains_and_ones_own_validator_selects_and_judges(reader):
    run = reader.train("--config-dir", "mine", "method=mean_matching", "validator=mine")
    assert run.history[-1]["loss/mean"] > 0
    assert run.result["selection"]["score"] == 12  # a fifth of the two source domains

    reader.train("log_dir=other-logs")
    shiftlab.command("report other-logs --validator mine --config-dir mine")
    assert ",all,mine," in Path("report/gaps.csv").read_text()


def test_the_python_examples_run(manuals, reader, capsys, monkeypatch):
    reader.train("out=small")
    shutil.copytree("small", "adapted")
    Path("labeled").rename("labeled-images")
    Path("unlabeled").rename("more-photos")
    digit_image(0, 0).save("photo.jpg")
    monkeypatch.setattr(sys, "argv", ["script", "photo.jpg"])
    blocks = [block for manual in manuals for block in BLOCK.findall(manual.page("own-data"))]
    with_shiftlab, with_onnx = dict.fromkeys(code for kind, code in blocks if kind == "python")

    exec(with_shiftlab, {})
    first, *others = capsys.readouterr().out.splitlines()
    assert len(others) == 15 + 1
    exec(with_onnx, {})
    assert capsys.readouterr().out.split() == first.split()[:2]

    (call,) = {span for m in manuals for span in m.inline if span.startswith("shiftlab.command(")}
    exec(call, {"shiftlab": shiftlab})
    assert Path("analysis/cka/cka.png").is_file()
