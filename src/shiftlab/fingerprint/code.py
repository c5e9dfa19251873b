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
    pending, located = list(names), dict[str, ModuleSpec | None]()
    while pending:
        for module in _modules_along(pending.pop(), located):
            if module.name in sources or module.name.startswith(BOOKKEEPING):
                continue
            if module.name.partition(".")[0] not in always and _is_library(module):
                break
            sources[module.name], imports = _source(module)
            pending += imports
    return digest(sources)


def _modules_along(name: str, located: dict[str, ModuleSpec | None]) -> Iterator[ModuleSpec]:
    """For a.b.C: the package a, then the module a.b. `located` spares repeated searches."""
    module, path = None, ""
    for part in name.split("."):
        path += f".{part}"
        if path not in located:
            located[path] = _inside(module, part) if module else _top_level(part)
        if not (module := located[path]):
            return
        yield module


def _top_level(name: str) -> ModuleSpec | None:
    is_standard = name in sys.stdlib_module_names or name == "__main__"
    return find_spec(name) if name and not is_standard else None


def _inside(package: ModuleSpec, name: str) -> ModuleSpec | None:
    folders = list(package.submodule_search_locations or ())
    # By its bare name: for a dotted one, the finder expects the parent to be imported.
    if not (found := PathFinder.find_spec(name, folders)):
        return None
    module = ModuleSpec(f"{package.name}.{name}", None, origin=found.origin)
    if found.submodule_search_locations is not None:
        module.submodule_search_locations = [str(Path(folder, name)) for folder in folders]
    return module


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
