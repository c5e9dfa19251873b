"""A digest of the code behind a dotted name, found without importing it."""

import ast
import site
import sys
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec, resolve_name
from pathlib import Path

from shiftlab.errors import UserError
from shiftlab.fingerprint.content import digest

# These show, store or name results, and cannot change one.
BOOKKEEPING = (
    *("shiftlab.console", "shiftlab.errors", "shiftlab.storage", "shiftlab.fingerprint"),
    "shiftlab.deployment",
    "shiftlab.cli.main",  # which the package itself imports
)

_seen: dict[tuple[str, str], bytes] = {}  # by module name and file
_imported: set[tuple[str, str]] = set()


def code_digest(names: Iterable[str], packages: Iterable[str] = ()) -> str:
    """Covers the modules that `names` lie in and all they import, less comments and docstrings.

    Installed libraries are left out, except shiftlab and the given top-level `packages`.
    """
    always = {"shiftlab", *packages}
    sources: dict[str, str] = {}
    pending = list(names)
    while pending:
        for module in _modules_along(pending.pop()):
            if module.name in sources or module.name.startswith(BOOKKEEPING):
                continue
            if module.name.partition(".")[0] not in always and _is_library(module):
                break
            sources[module.name], imports = _source(module)
            pending += imports
    return digest(sources)


def _modules_along(name: str) -> Iterator[ModuleSpec]:
    """For a.b.C: the package a, then the module a.b."""
    top, *rest = name.split(".")
    module = find_spec(top) if top and top not in {*sys.stdlib_module_names, "__main__"} else None
    while module:
        yield module
        if not rest or not module.submodule_search_locations:
            return
        folders = list(module.submodule_search_locations)
        # By its bare name: for a dotted one, the finder expects the parent to be imported.
        found = PathFinder.find_spec(rest[0], folders)
        parent, module = module.name, None
        if found:
            module = ModuleSpec(f"{parent}.{rest.pop(0)}", None, origin=found.origin)
            if found.submodule_search_locations is not None:
                module.submodule_search_locations = [
                    str(Path(folder, found.name)) for folder in folders
                ]


def _is_library(module: ModuleSpec) -> bool:
    place = Path(module.origin or next(iter(module.submodule_search_locations or [""])))
    installed = {"site-packages", "dist-packages"} & set(place.parts)
    return bool(installed) or any(place.is_relative_to(path) for path in site.getsitepackages())


def confirm_imported_code() -> None:
    """Call after importing what was digested. From then on those modules' digests stay fixed."""
    for name, origin in [key for key in _seen if key[0] in sys.modules and key not in _imported]:
        if Path(origin).read_bytes() != _seen[name, origin]:
            raise UserError(f"{origin} was edited while the job started. Run the command again.")
        _imported.add((name, origin))


def _source(module: ModuleSpec) -> tuple[str, list[str]]:
    if not module.origin or not module.origin.endswith(".py"):
        return "", []
    key = module.name, module.origin
    # A process keeps running the code that it imported, whatever then happens to the file.
    if key not in _seen or module.name not in sys.modules:
        _seen[key] = Path(module.origin).read_bytes()
    try:
        return _parse(_seen[key], module.parent)
    except SyntaxError as error:
        raise UserError(f"{module.origin}, line {error.lineno}: {error.msg}") from error


@cache
def _parse(source: bytes, package: str | None) -> tuple[str, list[str]]:
    """A module's code in a normal form, and the dotted names that it imports."""
    tree = ast.parse(source)
    imports = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            imports += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            imports += [f"{module}.{alias.name}" for alias in node.names]
        elif isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
            node.body = node.body[ast.get_docstring(node) is not None :]
    return ast.unparse(tree), imports
