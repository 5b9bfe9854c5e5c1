"""Builds a worked example as a real repository with a real history."""

import os
import shlex
import shutil
import sys
import tomllib
from pathlib import Path

from pydantic import BaseModel, ConfigDict

import faultlens_examples
from faultlens.cases.models import Verdict
from faultlens.core.errors import FaultlensError
from faultlens.core.git.command import Git

_FIRST_DAY = 1_780_300_000
_DAY = 86_400


class _Part(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Edit(_Part):
    file: str
    # Without it, `new` is appended to the file, which need not exist.
    old: str | None = None
    new: str


class Commit(_Part):
    message: str
    edits: list[Edit] = []


class Example(_Part):
    folder: Path
    summary: str
    # What the investigation ends in. Only the tests look at it.
    verdict: Verdict
    # Programs that must be on PATH.
    needs: list[str] = []
    # `{python}` and `{pytest}` stand for our own. Without it the command is found as usual.
    test_command: str | None = None
    # Files of the example's folder, given as `--evidence`.
    evidence: list[Path] = []
    first_commit: str
    commits: list[Commit] = []

    @property
    def command(self) -> str | None:
        python = shlex.quote(sys.executable)
        # Our environment has plugins that no example needs, and each slows every run.
        pytest = f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {python} -m pytest"
        return self.test_command and self.test_command.format(python=python, pytest=pytest)


def examples() -> dict[str, Example]:
    return {
        file.parent.name: Example(folder=file.parent, **tomllib.loads(file.read_text("utf-8")))
        for file in sorted(faultlens_examples.ROOT.glob("*/example.toml"))
    }


def build(name: str, folder: Path) -> Example:
    """Dates are fixed, so the commits are the same on every machine."""
    if not (example := examples().get(name)):
        raise FaultlensError(f"there is no example {name!r}; choose from {', '.join(examples())}")
    if missing := [program for program in example.needs if not shutil.which(program)]:
        raise FaultlensError(f"the example {name} needs {' and '.join(missing)} on PATH")
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(
        example.folder / "project", folder, ignore=shutil.ignore_patterns("__pycache__")
    )
    git = Git(folder, {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"})
    git.run("init", "--quiet", "--initial-branch=main")
    for index, commit in enumerate([Commit(message=example.first_commit), *example.commits]):
        for edit in commit.edits:
            _apply(edit, folder / edit.file)
        git.run("add", "--all")
        author = git.committing_as("Faultlens demo", _FIRST_DAY + 3 * _DAY * index)
        author.run("commit", "--quiet", "-m", commit.message)
    return example


def _apply(edit: Edit, file: Path) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    text = file.read_text("utf-8") if file.exists() else ""
    assert edit.old is None or edit.old in text, f"{edit.file} lacks {edit.old!r}"
    file.write_text(text.replace(edit.old, edit.new, 1) if edit.old else text + edit.new, "utf-8")
