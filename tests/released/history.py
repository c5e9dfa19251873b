"""The released commits, taken out of git's history."""

import subprocess

import pytest

from tests.helpers import REPOSITORY

RELEASES = "19aa9d2", "a159f1d", "56e47f3", "27bfcf2", "c5a9c7f"  # oldest first
MANUALS = "56e47f3", "27bfcf2"  # whose commands and settings are checked


def since(commit):
    return RELEASES[RELEASES.index(commit) :]


def unpack(commit, folder, *paths):
    git = ["git", "-C", REPOSITORY]
    if subprocess.run([*git, "cat-file", "-e", commit], capture_output=True).returncode:
        pytest.skip(f"needs the released commit {commit}, which is not in this clone's history")
    archive = subprocess.check_output([*git, "archive", commit, *paths])
    folder.mkdir(parents=True, exist_ok=True)
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    return folder
