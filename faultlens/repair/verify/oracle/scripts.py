"""The files that a test command names, itself or through the scripts and recipes that it runs."""

import posixpath
import re
from collections.abc import Iterator

from faultlens.core.git.repository import Tree
from faultlens.core.source.roles import is_test_path
from faultlens.execution.runners.checked import CHECKERS
from faultlens.repair.verify.oracle.build_files import (
    CMAKE_FILE,
    MAKEFILE,
    cmake_settings,
    make_settings,
)

_SHELL = re.compile(rb"#!.*\b(ba|da|z|k)?sh\b")
_RUNS_MAKE = re.compile(r"(?<![\w.-])g?make\b([^;&|\n]*)")
_COMPARES = re.compile(r"\b(?:diff|cmp|compare_files)\b([^;&|\n]*)")
_CONFIGURES = re.compile(
    r"\b(?:pytest|jest|vitest|mocha|ava|tox|nox|phpunit|rspec|node)\b[^;&|\n]*?"
    r"\s(?:-c|-r|--config|--require|--import|--file)[= ](\S+)"
)
# The files that a checker is given are not run.
_ONLY_READS = re.compile(rf"(?<![\w./-])({CHECKERS})( +[\w./=*-]+)+")
_NAMED_AS_A_TEST = re.compile(r"(?i)(?<![a-z])((run)?tests?|checks?|spec|smoke|ci)(?![a-z])|^t/")
_READS_AS_A_TEST = re.compile(
    rb"(?i)assert|expect|\bFAIL\b|\bnot ok\b|\b(diff|cmp|pytest|unittest|jest|vitest|mocha|ctest)\b"
    rb"|\b(go|npm|cargo|make|mvn|gradlew?|yarn) (test|check)\b|\$\(.*\)\"? +!?==? "
)


class Scripts:
    def __init__(self, tree: Tree, command: str, folder: str) -> None:
        self._tree = tree
        self.named: set[str] = set()
        # Those that the command names itself.
        self.direct = set(self._files(command, folder))
        # Those that output is compared with, or that set a runner up.
        self.oracles: set[str] = set()
        # The words that `make` is given. None if nothing runs it.
        self.goals: set[str] | None = None
        self._texts = [(folder, command)]
        if re.search(r"\b(ctest|cmake)\b", command):
            for path in filter(CMAKE_FILE.search, tree.entries):
                tests = (s for s in cmake_settings(self._tree.text(path)) if "add_test(" in s)
                self._texts.append((posixpath.dirname(path), "\n".join(tests)))
        for place, script in self._texts:
            self._follow(place, script, folder)

    @property
    def text(self) -> str:
        """All the lines that were followed."""
        return "\n".join(script for _, script in self._texts)

    def _follow(self, place: str, script: str, folder: str) -> None:
        for arguments in _COMPARES.findall(script) + _CONFIGURES.findall(script):
            self.oracles.update(self._files(arguments, place, folder))
        for path in sorted(set(self._files(script, place, folder)) - self.named):
            self.named.add(path)
            if path.endswith(".sh") or _SHELL.match(self._tree.read(path) or b""):
                self._texts.append((posixpath.dirname(path), self._tree.text(path)))
        for arguments in _RUNS_MAKE.findall(script):
            self.goals = (self.goals or set()).union(words := _words(arguments))
            for path in filter(MAKEFILE.search, self._tree.entries):
                lines = make_settings(self._tree.text(path), words)
                recipe = (posixpath.dirname(path), "\n".join(lines))
                is_near = (recipe[0] or ".") in (place or ".", folder, *words)
                if is_near and recipe not in self._texts:
                    self._texts.append(recipe)

    def _files(self, script: str, *places: str) -> Iterator[str]:
        for word in _words(_ONLY_READS.sub("", script)):
            # A script often finds its neighbours through a variable.
            relative = re.sub(r"^(\$\{?\w+\}?)?/|^[@-]+", "", word)
            paths = (posixpath.normpath(posixpath.join(place, relative)) for place in places)
            yield from (path for path in paths if path in self._tree)


def is_named_as_a_test(path: str) -> bool:
    """Whether a script that a command names is a test by its name, and not the program itself."""
    return is_test_path(path) or bool(_NAMED_AS_A_TEST.search(path))


def reads_as_a_test(content: bytes) -> bool:
    return bool(_READS_AS_A_TEST.search(content))


def _words(command: str) -> list[str]:
    """Quoted text counts both whole and word by word. Unlike `shlex`, this takes any text."""
    quoted = re.findall(r"""(["'])(.*?)\1""", command)
    words = re.findall(r"""(?:\\.|[^\s"';&|()<>])+""", command)
    return [*(text for _, text in quoted), *(word.replace("\\ ", " ") for word in words)]
