import os
import sys
from importlib import import_module

import pytest

from shiftlab.errors import UserError
from shiftlab.fingerprint import code
from shiftlab.fingerprint.code import code_digest
from shiftlab.fingerprint.content import files_digest

FILES = {
    "own/__init__.py": "",
    "own/method.py": "import torch\nfrom .terms import loss\nclass Method: pass\n",
    "own/terms/loss.py": "import own.terms.helper as helper\nWEIGHT = 1\n",
    "own/terms/helper.py": 'def f():\n    """Why."""\n    return 2\n',
    "own/unused.py": "X = 3\n",
}


@pytest.mark.parametrize(
    ("file", "old", "new", "matters"),
    [
        ("own/terms/loss.py", "1", "2", True),
        ("own/terms/helper.py", "2", "3", True),
        ("own/terms/helper.py", "Why.", "Because.", False),
        ("own/terms/loss.py", " = 1", "=1  # a comment", False),
        ("own/unused.py", "3", "4", False),
    ],
)
def test_the_code_digest_follows_imports_and_ignores_prose(
    tmp_path, monkeypatch, file, old, new, matters
):
    digests = []
    for version, files in enumerate([FILES, FILES | {file: FILES[file].replace(old, new)}]):
        for name, text in files.items():
            path = tmp_path / str(version) / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        monkeypatch.syspath_prepend(tmp_path / str(version))
        digests.append(code_digest(["own.method.Method"]))
    assert (digests[0] != digests[1]) == matters
    assert "own" not in sys.modules


def test_a_file_digest_follows_content_and_not_times(tmp_path):
    path = tmp_path / "image"
    path.write_bytes(b"aaaa")
    os.utime(path, (1, 1))
    first = files_digest([path])
    os.utime(path, (2, 2))
    assert files_digest([path]) == first

    ctime = path.stat().st_ctime_ns
    while path.stat().st_ctime_ns == ctime:  # The file system's clock ticks coarsely.
        path.write_bytes(b"aaab")
        os.utime(path, (2, 2))
    assert files_digest([path]) != first


def test_the_code_digest_is_that_of_the_code_that_runs(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(code, "_seen", {})
    file, digests = tmp_path / "edited.py", []
    for value in (1, 2):  # Not imported yet, so an edit counts.
        file.write_text(f"X = {value}")
        digests.append(code_digest(["edited"]))
    assert digests[0] != digests[1]

    file.write_text("X = 3")
    monkeypatch.setitem(sys.modules, "edited", import_module("edited"))
    with pytest.raises(UserError, match="edited while the job started"):
        code.confirm_imported_code()

    file.write_text("X = 2")
    code.confirm_imported_code()
    file.write_text("X = 4")  # Imported, so an edit no longer counts.
    assert code_digest(["edited"]) == digests[1]
