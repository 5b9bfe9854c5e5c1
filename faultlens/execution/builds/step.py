"""One command that turns committed files into ignored ones."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

from faultlens.core.git.repository import Tree


@dataclass(frozen=True)
class BuildStep:
    folder: str
    command: str
    # What it has made in the user's checkout, relative to the repository.
    outputs: tuple[str, ...]
    # The files of a version that the output may depend on. Too many only cost time.
    inputs: Callable[[Tree], Collection[str]]
    # The commands that it leads to, whose programs the sandbox must show.
    recipe: str = ""
    # The package.json script that it runs, if the test command need not run that again.
    script: str | None = None
    needs_setuptools: bool = False
