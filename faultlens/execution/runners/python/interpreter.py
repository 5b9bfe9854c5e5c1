"""Finds the Python that a project's tests are run with."""

import contextlib
import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Collection, Iterator
from pathlib import Path

from pydantic import BaseModel, ValidationError

from faultlens.core.decoding import decode
from faultlens.core.errors import CannotRunError
from faultlens.execution.untracked import is_virtualenv

_OLDEST = (3, 7)
PYTHON = re.compile(r"(python|pypy)[\d.]*t?")
# Tools that keep a project's environment outside its folder.
_MANAGERS = {
    "poetry.lock": ("poetry", "env", "info", "--executable"),
    "Pipfile": ("pipenv", "--py"),
}


class Interpreter(BaseModel):
    """What `probe.py` answers."""

    executable: Path
    version: tuple[int, int, int]
    folders: list[Path]
    user_base: Path
    has_pytest: bool
    # Some installers leave compiling to the first import, which a read-only folder forbids.
    has_bytecode: bool
    # Where it would import each of the project's own top-level packages from.
    packages: dict[str, list[Path]]

    @property
    def toolchain(self) -> list[Path]:
        """All that must be visible for it to run, outermost folders only."""
        paths = [*self.folders, self.user_base / "bin", link := self.executable]
        while link.is_symlink():
            paths.append(link := Path(os.path.normpath(link.parent / link.readlink())))
        # These hold far more than an interpreter, even where they are on its path.
        wide = {Path.home(), *Path.home().parents, self.user_base}
        found = {path for path in paths if path.exists() and path not in wide}
        found |= {path.resolve() for path in found}
        return sorted(path for path in found if not found.intersection(path.parents))


def find_interpreter(
    checkout: Path,
    folder: Path,
    *,
    chosen: str | None,
    command: str | None,
    mounted: Collection[Path],
    packages: Collection[str],
    needs_pytest: bool,
) -> Interpreter:
    """The Python that runs the tests.

    `mounted` holds the untracked folders of the checkout that they may see.
    """
    own = [str(folder / Path(chosen).expanduser()) if "/" in chosen else chosen] if chosen else []
    own = own or list(own_environments(folder, mounted))[:1]
    search = os.pathsep.join(
        [*(str(Path(path).parent) for path in own), os.environ.get("PATH", "")]
    )
    # The probe runs outside the sandbox, so it must never be a file that a commit supplies.
    named = [
        program
        for program in map(Path, _named_in(command or "", folder, search))
        if not _is_within(program, [checkout]) or _is_within(program, mounted)
    ]
    if candidates := [*map(str, named), *own]:
        return _probe(candidates[0], folder, packages)

    active = (os.environ.get(name) for name in ("VIRTUAL_ENV", "CONDA_PREFIX"))
    ambient = [*(f"{prefix}/bin/python" for prefix in active if prefix), "python3", "python"]
    usable = []
    for candidate in dict.fromkeys(filter(None, map(shutil.which, [*ambient, sys.executable]))):
        try:
            usable.append(_probe(candidate, folder, packages))
        except CannotRunError:
            continue
        # The project's packages are where the user works, wherever else pytest may be.
        is_active = candidate == f"{os.environ.get('VIRTUAL_ENV')}/bin/python"
        if usable[-1].has_pytest or (is_active and not needs_pytest):
            return usable[-1]
    if not usable:
        raise CannotRunError("no Python was found; set `python` under [tests] in faultlens.toml")
    return usable[0]


def _is_within(program: Path, folders: Collection[Path]) -> bool:
    return any(program.parent.resolve().is_relative_to(folder.resolve()) for folder in folders)


def environments_for(folder: Path, mounted: Collection[Path]) -> list[Path]:
    environments = [p for p in mounted if is_virtualenv(p) and folder.is_relative_to(p.parent)]
    active = os.environ.get("VIRTUAL_ENV")
    # The active one, then the nearest, then the conventional name.
    environments.sort(key=lambda p: (str(p) != active, -len(p.parts), p.name != ".venv", p.name))
    return environments


def own_environments(folder: Path, mounted: Collection[Path]) -> Iterator[str]:
    environments = environments_for(folder, mounted)
    yield from (str(path / "bin" / "python") for path in environments)
    for marker, question in _MANAGERS.items():
        if not environments and (folder / marker).exists() and shutil.which(question[0]):
            answer = subprocess.run(question, cwd=folder, capture_output=True, text=True)
            if answer.returncode == 0 and Path(answer.stdout.strip()).is_file():
                yield answer.stdout.strip()


def words_of(command: str) -> list[str]:
    try:
        return shlex.split(command)
    except ValueError as error:
        raise CannotRunError(f"the test command cannot be read: {error}") from None


def _named_in(command: str, folder: Path, search: str) -> Iterator[str]:
    """The interpreter that a command names, itself or in the first line of its `pytest`."""
    for word in words_of(command):
        program = shutil.which(
            str(folder / Path(word).expanduser()) if "/" in word else word, path=search
        )
        if program and PYTHON.fullmatch(Path(word).name):
            yield program
        elif program and Path(word).name in ("pytest", "py.test"):
            with Path(program).open(errors="replace") as script:
                first = script.readline().removeprefix("#!").strip()
            if PYTHON.fullmatch(Path(first).name) and Path(first).is_file():
                yield first
            elif sibling := shutil.which("python3", path=Path(program).parent):
                yield sibling


def _probe(executable: str, folder: Path, packages: Collection[str]) -> Interpreter:
    try:
        done = subprocess.run(
            [executable, *probe_arguments(packages)],
            cwd=folder if folder.is_dir() else None,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            timeout=60,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise CannotRunError(f"{executable} does not start: {error}") from None
    return read_probe(executable, decode(done.stdout))


def probe_arguments(packages: Collection[str]) -> list[str]:
    return ["-B", "-c", Path(__file__).with_name("probe.py").read_text(encoding="utf-8"), *packages]


def read_probe(executable: str, output: str) -> Interpreter:
    """An environment may print anything as it starts and ends, so the answer is looked for."""
    lines = output.strip().split("\n")
    for line in reversed(lines):
        with contextlib.suppress(ValidationError):
            if (found := Interpreter.model_validate_json(line)).version >= _OLDEST:
                return found
    raise CannotRunError(f"{executable} is not a working Python 3.7 or later. {lines[-1]}".strip())
