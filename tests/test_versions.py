"""The ends of the supported range of every dependency, each in a new environment."""

import json
import subprocess
import sys
import tomllib

import pytest

from tests.helpers import REPOSITORY


@pytest.mark.versions
@pytest.mark.parametrize("end", ["oldest", "newest"])
def test_a_fresh_install_trains_and_exports(tmp_path, end):
    project = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]
    floors = [each.partition(",")[0].replace(">=", "==") for each in project["dependencies"]]
    subprocess.run([sys.executable, "-m", "venv", "env"], check=True)
    pins = floors if end == "oldest" else []
    subprocess.run(["env/bin/pip", "install", "--no-compile", REPOSITORY, *pins], check=True)
    for words in ("train experiment=smoke out=run", "export run", "export run --format torch"):
        subprocess.run(["env/bin/shiftlab", *words.split()], check=True)
    assert json.loads((tmp_path / "run" / "result.json").read_text())["status"] == "ok"
