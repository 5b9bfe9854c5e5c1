"""Whether the tests ran build output that was not made from the version under test."""

import os
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from faultlens.core.git.repository import Tree
from faultlens.core.source.makefile import Makefile
from faultlens.core.source.roles import is_prose, is_test_path
from faultlens.core.source.symbols import is_source
from faultlens.core.text import some
from faultlens.execution.executor import TestExecutor
from faultlens.execution.runners.node.manifest import packages_in
from faultlens.execution.stand_ins import is_dotenv
from faultlens.execution.untracked import is_virtualenv
from faultlens.reproduce.sandbox_check import SandboxCheck

_COMPILED = (".c", ".cc", ".cpp", ".h", ".hpp", ".pyx", ".pxd", ".rs")
_LIBRARIES = (".so", ".node", ".wasm")
_SCRIPT = re.compile(r"\.([cm]?[jt]sx?|vue|svelte)$")
_INSTALLED = re.compile(r"(^|/)(node_modules|\.yarn|\.pnp\.[\w.]+|_*version_*\.py)(/|$)")
_GENERATED = re.compile(rb"(?i)generated|do not edit")
_HEADER_SIZE = 500


def stale_output(executor: TestExecutor, check: SandboxCheck, changed: list[str]) -> str | None:
    """Why a change to these files may not have reached the code that the tests run."""
    checkout, tree = executor.workspace.files.checkout, executor.clone.tree(executor.head.tree)
    changed = [path for path in changed if not is_test_path(path) and not is_prose(path)]
    compiled = [path for path in changed if path.endswith(_COMPILED)]
    if compiled and (library := next(_installed_extensions(tree, check), None)):
        return f"it ran with {library} as you installed it, and {some(compiled)} changed"
    for folder in _installed_packages(tree, check) if changed else ():
        if edited := [path for path in changed if path.startswith(f"{folder}/")]:
            return f"it ran with the copy of {folder} in node_modules, and {some(edited)} changed"
    for output in _users_output(executor) if changed else ():
        files = _code_in(executor.workspace.files.mount_source / output)
        sources = {s for file in files for s in _sources(file, output, tree, changed)}
        if sources and check.accesses.were_recorded:
            is_loaded = any(file.is_relative_to(checkout / output) for file in check.opened)
            # A package's own tests may read a script, while other code loads what it became.
            unread = {s for s in sources if checkout / s not in check.opened or _SCRIPT.search(s)}
            sources = unread if is_loaded else set()
        sources |= _sources_of_data(executor, check, output, changed)
        if sources:
            listed = some(sorted(sources))
            return f"it ran with {output} as built in your checkout, and {listed} changed"
    return None


def _users_output(executor: TestExecutor) -> Iterator[str]:
    """The untracked paths that the tests are given, and that no build step has replaced."""
    workspace = executor.workspace
    checkout, fresh = workspace.files.checkout, executor.builder.output(executor.head)
    grants = (*workspace.inherited, *workspace.project.allowed)
    given = [checkout / name for name in workspace.files.mounted]
    given += (Path(grant.name) for grant in grants if grant.kind == "path")
    for path in given:
        if path.is_relative_to(checkout) and not fresh.replaces(path, checkout):
            name = str(path.relative_to(checkout))
            is_environment = is_virtualenv(workspace.files.mount_source / name)
            yield from () if is_environment or _INSTALLED.search(name) else [name]


def _sources_of_data(
    executor: TestExecutor, check: SandboxCheck, output: str, changed: list[str]
) -> set[str]:
    """The changed files that the tests do not read, and that data which they do read is made from.

    A Makefile says so, or a name that differs only in its ending, as with `de.po` and `de.mo`.
    """
    checkout, folder = executor.workspace.files.checkout, executor.workspace.project.folder
    makefile = Makefile.of(executor.clone.tree(executor.head.tree), folder)
    read = set(map(executor.withheld.on_this_machine, check.accesses.got("read")))
    unread = [path for path in changed if checkout / path not in read]
    seen = read if check.accesses.were_recorded else [checkout / output]
    found: set[str] = set()
    for file in (f for f in seen if f.is_relative_to(checkout / output) and not is_dotenv(f)):
        found.update(p for p in unread if not is_source(p) and Path(p).stem == file.stem)
        if (target := os.path.relpath(file, checkout / folder)) in makefile.recipes:
            words = [*makefile.prerequisites[target], *makefile.commands([target])]
            named = makefile.expanded(" ".join(words)).split()
            found.update(p for p in unread if os.path.relpath(p, folder) in named)
    return found


def _code_in(path: Path) -> list[Path]:
    """One file of each kind of code."""
    files = sorted(path.rglob("*"), key=lambda f: f.stem != "__init__") if path.is_dir() else [path]
    code = (f for f in files if f.suffix in (*_LIBRARIES, ".py", ".go") or _SCRIPT.search(f.name))
    return list({file.suffix: file for file in code if file.is_file()}.values())


def _sources(file: Path, output: str, tree: Tree, changed: list[str]) -> list[str]:
    """The changed files that this kind of output can be made from."""
    if file.suffix in _LIBRARIES:
        return [path for path in changed if path.endswith(_COMPILED)]
    if "_pb2" in file.name:
        return [path for path in changed if path.endswith(".proto")]
    with file.open("rb") as content:
        if _GENERATED.search(content.read(_HEADER_SIZE)):
            return [path for path in changed if not path.startswith(".")]
    place = PurePosixPath(output)
    scripts = [path for path in changed if _SCRIPT.search(path) and _SCRIPT.search(file.name)]
    if place.name == file.name:
        # A lone script is as often the user's own settings.
        return [path for path in scripts if PurePosixPath(path).stem == file.stem]
    package = next((p for p in place.parents if str(p / "package.json") in tree), PurePosixPath())
    return [path for path in scripts if PurePosixPath(path).is_relative_to(package)]


def _installed_packages(tree: Tree, check: SandboxCheck) -> Iterator[str]:
    """The folders of the project's own Node packages that the tests load a copy of.

    Yarn and pnpm install a `file:` dependency so, and not as a link.
    """
    loaded = [str(file.resolve()) for file in check.opened if "node_modules" in file.parts]
    for folder, package in packages_in(tree).items() if loaded else ():
        if package.name and any(f"/node_modules/{package.name}/" in file for file in loaded):
            yield folder


def _installed_extensions(tree: Tree, check: SandboxCheck) -> Iterator[str]:
    """The project's own, where it was installed as a copy, as tox and nox do."""
    compiled = (PurePosixPath(path) for path in tree.entries if path.endswith(_COMPILED))
    names = {part.lstrip("_") for path in compiled for part in (*path.parent.parts, path.stem)}
    for file in check.opened:
        installed = str(file).partition("/site-packages/")[2]
        if file.suffix == ".so" and re.split(r"[/.]", installed)[0].lstrip("_") in names - {""}:
            yield file.name
