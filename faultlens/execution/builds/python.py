"""Finds the build steps of compiled Python extensions, and of code that a Makefile generates."""

import posixpath
import re
import shlex
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatch
from functools import partial
from importlib import metadata
from itertools import product
from pathlib import Path, PurePosixPath

from faultlens.core.errors import CannotRunError
from faultlens.core.git.repository import Tree
from faultlens.core.source.makefile import Makefile
from faultlens.core.source.roles import is_prose
from faultlens.execution.builds.step import BuildStep
from faultlens.execution.runners.python import layout
from faultlens.execution.runners.python.inside import python_of
from faultlens.execution.workspace import Workspace

_DECLARES_EXTENSIONS = re.compile(r"ext[-_]modules|cffi_modules|rust_extensions")
_GENERATED = re.compile(r"[\w./-]+\.(?:py|so|go)\b")


def extension_steps(workspace: Workspace) -> Iterator[BuildStep]:
    """For each setuptools project whose extensions the user has built or installed."""
    tree = workspace.clone.tree(workspace.project.commit)
    by_project = defaultdict[str, list[str]](list)
    in_place = [path for path in workspace.files.mounted if path.endswith(".so")]
    for path in in_place or _installed_extensions(workspace, tree):
        folders = map(str, PurePosixPath(path).parents)
        if project := next(
            (f for f in folders if _DECLARES_EXTENSIONS.search(_setup(tree, f))), ""
        ):
            by_project[project].append(path)
    for folder, outputs in by_project.items():
        has_script = posixpath.normpath(f"{folder}/setup.py") in tree
        start = "setup.py" if has_script else "-c 'import setuptools; setuptools.setup()'"
        # Its objects are of no use to the tests, and would be copied for every run.
        command = f"python {start} build_ext --inplace && rm -rf build/temp.* build/lib.*"
        inputs = partial(_compiled_from, folder, outputs)
        yield BuildStep(folder, command, tuple(outputs), inputs, needs_setuptools=True)


def own_setuptools(folder: Path) -> list[Path]:
    """Links Faultlens's own setuptools into a folder. Returns what the links lead to.

    Installers build in a temporary environment, so a project's own seldom has it.
    """
    found = metadata.distribution("setuptools")
    tops = {file.parts[0] for file in found.files or ()} - {"..", "__pycache__"}
    paths = [Path(str(found.locate_file(top))) for top in sorted(tops)]
    for path in paths:
        (folder / path.name).symlink_to(path)
    return paths


def make_steps(workspace: Workspace) -> Iterator[BuildStep]:
    """For each target that makes source or a library which the user has and git does not."""
    tree, folder = workspace.clone.tree(workspace.project.commit), workspace.project.folder
    makefile, files = Makefile.of(tree, folder), workspace.files
    mounted = [posixpath.relpath(path, folder) for path in files.mounted]
    goals: dict[str, str] = {}
    for target, recipe in list(makefile.recipes.items()):
        names, text = makefile.expanded(target).split(), makefile.expanded("\n".join(recipe))
        patterns = [name.replace("%", "*") for name in names if "%" in name]
        for file in (*names, *(m for m in mounted if any(fnmatch(m, p) for p in patterns))):
            goals |= {file: file} if recipe and _GENERATED.fullmatch(file) else {}
        written = re.findall(rf"(?:>|-o|--output)[ =]*({_GENERATED.pattern})", text)
        written += (file for file in mounted if "_pb2" in file and re.search(r"protoc|buf ", text))
        goals = dict.fromkeys(written if names and not patterns else (), "".join(names[:1])) | goals
    outputs = defaultdict[str, list[str]](list)
    for file, goal in goals.items():
        path = posixpath.normpath(posixpath.join(folder, file))
        is_inside = not path.startswith(("/", "../"))
        if is_inside and path not in tree and (files.mount_source / path).is_file():
            outputs[goal].append(path)
    for goal, made in outputs.items():
        lines = "\n".join(makefile.commands([goal]))
        yield BuildStep(folder, f"make {shlex.quote(goal)}", tuple(made), _all_but_prose, lines)


def _installed_extensions(workspace: Workspace, tree: Tree) -> Iterator[str]:
    """Where those of an installed copy belong in the clone, which is imported in its place."""
    if not any(path.endswith((".c", ".cc", ".cpp", ".pyx", ".rs")) for path in tree.entries):
        return
    packages = layout.importable(tree)
    with suppress(CannotRunError):
        for name, places in python_of(workspace, packages).packages.items() if packages else ():
            for place in (place for place in places if "site-packages" in place.parts):
                for file, root in product(sorted(place.rglob("*.so")), packages[name]):
                    yield str(PurePosixPath(root, file.relative_to(place.parent)))


def _setup(tree: Tree, folder: str) -> str:
    paths = (posixpath.normpath(f"{folder}/{name}") for name in ("setup.py", "pyproject.toml"))
    return "\n".join(tree.text(path) for path in paths if path in tree)


def _all_but_prose(tree: Tree) -> list[str]:
    return [path for path in tree.entries if not is_prose(path)]


def _compiled_from(folder: str, outputs: list[str], tree: Tree) -> list[str]:
    """All but a package's Python modules, unless one is compiled or the build names it."""
    named = set(re.findall(r"\w+", _setup(tree, folder)))
    named |= {posixpath.basename(output).partition(".")[0] for output in outputs}

    def is_only_imported(file: PurePosixPath) -> bool:
        in_package = str(file.with_name("__init__.py")) in tree
        return file.suffix == ".py" and in_package and file.stem not in named

    return [path for path in _all_but_prose(tree) if not is_only_imported(PurePosixPath(path))]
