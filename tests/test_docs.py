import re
import shlex
import subprocess
import sys

from tests.helpers import REPOSITORY, Run, options


def test_the_example_of_ones_own_method_runs_as_written(tmp_path):
    page = (REPOSITORY / "docs" / "extending.md").read_text(encoding="utf-8")
    files = re.findall(r"`(mine/\S+)`:\n\n```\w+\n(.*?)```", page, re.DOTALL)
    assert len(files) == 2
    assert sum(text.count("\n") for _, text in files) < 30
    for name, text in files:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text, encoding="utf-8")

    words = shlex.split(re.search(r"^shiftlab train .*", page, re.MULTILINE)[0])
    subprocess.run([sys.executable, "-m", *words, "experiment=smoke"], check=True, timeout=300)
    (folder,) = tmp_path.glob("logs/digits/*/mean_matching/*")
    assert Run(folder).result["status"] == "ok"
    assert Run(folder).history[-1]["loss/mean"] > 0


def test_the_env_example_lists_every_variable_that_is_read():
    sources = [*REPOSITORY.glob("src/**/*.py"), *REPOSITORY.glob("conf/**/*.yaml")]
    text = "".join(path.read_text(encoding="utf-8") for path in sources)
    read = set(re.findall(r"\b(?:SHIFTLAB|WANDB|HF)_[A-Z_]+", text))
    listed = set(re.findall(r"^(\w+)=", (REPOSITORY / ".env.example").read_text(), re.MULTILINE))
    assert "SHIFTLAB_DATA" in read
    assert read <= listed


def test_every_method_has_a_measured_row():
    page = (REPOSITORY / "docs" / "results.md").read_text(encoding="utf-8")
    assert set(options("method")) <= set(re.findall(r"^\| `(\w+)` \| \d", page, re.MULTILINE))
