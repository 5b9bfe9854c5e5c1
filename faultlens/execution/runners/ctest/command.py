"""Takes apart a command that configures, builds and tests a CMake project."""

import posixpath
import re
import shlex
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from faultlens.execution.runners.words import assignments, plain_command

DEFAULT = "cmake -S . -B build && cmake --build build && ctest --test-dir build"
_SILENCED = re.compile(r"\s\d?>\s*(/dev/null|&\d)")
_JOINED = re.compile(r"(--[\w-]+)=(.*)|(-[SBDGCUj])(.+)", re.DOTALL)
_CHOOSE = {"-R", "--tests-regex"}
_KEPT = {"-E", "--exclude-regex", "-L", "--label-regex", "-LE", "--label-exclude", "-C"}
_KEPT |= {"--build-config"}
_OF_CMAKE = {"-D", "-G", "-C", "-U", "--preset", "--toolchain"}
_WITH_VALUE = _CHOOSE | _KEPT | _OF_CMAKE | {
    "-S", "-B", "--build", "--config", "--target", "-t", "--test-dir", "--output-junit",
    "--timeout", "-O", "--output-log", "-T",
}  # fmt: skip
# These only say how much is printed, how many run at once, or how soon it gives up.
_DROPPED = {
    "--output-on-failure", "--output-junit", "--timeout", "-O", "--output-log", "-V", "-VV", "-v",
    "--verbose", "--extra-verbose", "-Q", "--quiet", "--progress", "--stop-on-failure", "-j",
    "--parallel", "--no-tests", "--no-compress-output", "-Wno-dev", "--fresh", "--log-level", "-s",
}  # fmt: skip


@dataclass
class CTestCommand:
    # Both are relative to where the command starts. No source stands for a build folder that the
    # user has configured beforehand.
    source: str | None = None
    build: str = "."
    # The folder that the command configures, if it says.
    configured: str | None = None
    configure_options: list[str] = field(default_factory=list)
    build_options: list[str] = field(default_factory=list)
    test_options: list[str] = field(default_factory=list)
    # The user's own choice among the tests.
    filters: list[str] = field(default_factory=list)
    # Those of configuring and building, and those of the tests.
    build_variables: dict[str, str] = field(default_factory=dict)
    variables: dict[str, str] = field(default_factory=dict)

    @classmethod
    def parse(cls, command: str) -> "CTestCommand | None":
        """Takes apart plain steps joined by `&&` that end in `ctest`. None for anything else."""
        steps = [plain_command(step) for step in _SILENCED.sub("", command).split("&&")]
        parsed, here = cls(), "."
        for variables, words in steps[:-1]:
            parsed.build_variables |= variables
            if words[:1] == ["cd"] and len(words) == 2:
                here = _joined(here, words[1])
            elif not words or not (words[0] == "mkdir" or parsed._prepare(here, words)):
                return None
        parsed.variables, words = steps[-1]
        return parsed if words[:1] == ["ctest"] and parsed._test(here, words[1:]) else None

    def typed(self, names: Iterable[str], gtest_filter: str = "") -> str:
        """What a user would type to build and to run these tests, or with none all of them."""
        steps = [["cmake", "--build", self.build, *self.build_options]]
        if self.source:
            steps.insert(0, ["cmake", "-S", self.source, "-B", self.build, *self.configure_options])
        chosen = ["-R", pattern(listed)] if (listed := list(names)) else self.filters
        test = ["ctest", "--test-dir", self.build, "--output-on-failure", *self.test_options]
        variables = self.variables | ({"GTEST_FILTER": gtest_filter} if gtest_filter else {})
        lines = [assignments(self.build_variables) + shlex.join(step) for step in steps]
        return " && ".join([*lines, assignments(variables) + shlex.join([*test, *chosen])])

    def _prepare(self, here: str, words: list[str]) -> bool:
        program, builds = words[0], words[1:2] == ["--build"]
        for name, *value in _options(words[1:]):
            if name in _DROPPED or name == "--build" or (program != "cmake" and name == "-C"):
                continue
            if program != "cmake":
                return False
            if builds and name in ("--config", "--target", "-t"):
                self.build_options += [name, *value]
            elif not builds and name in _OF_CMAKE:
                self.configure_options += [name + value[0]] if name == "-D" else [name, *value]
            elif not builds and (name == "-S" or not name.startswith("-")):
                self.source = _joined(here, [name, *value][-1])
            elif name == "-B":
                self.configured = _joined(here, value[0])
            else:
                return False
        if program == "cmake" and not builds:
            self.source = self.source or here
            self.configured = self.configured or (here if here != self.source else None)
        return program in ("cmake", "make", "ninja")

    def _test(self, here: str, words: list[str]) -> bool:
        self.build = here
        for name, *value in _options(words):
            if name == "--test-dir":
                self.build = _joined(here, value[0])
            elif name in _CHOOSE | _KEPT:
                (self.filters if name in _CHOOSE else self.test_options).extend([name, *value])
            elif name not in _DROPPED and [name, *value] not in (["-T", "Test"], ["-T", "test"]):
                return False
        # Tests of a build among the sources find their files by relative paths.
        return self.build != (self.source or ".") and self.configured in (None, self.build)


def pattern(names: Iterable[str]) -> str:
    """For `-R`. CMake's expressions can have only nine groups, so it has none."""
    return "|".join("^" + re.sub(r"[\\^$.*+?()\[\]|]", r"\\\g<0>", name) + "$" for name in names)


def _joined(folder: str, path: str) -> str:
    return posixpath.normpath(posixpath.join(folder, path))


def _options(words: list[str]) -> Iterator[list[str]]:
    rest = list(words)
    while rest:
        word = rest.pop(0)
        if word in _WITH_VALUE or (word in ("-j", "--parallel") and "".join(rest[:1]).isdigit()):
            yield [word, rest.pop(0) if rest else ""]
        elif joined := _JOINED.fullmatch(word):
            yield [part for part in joined.groups() if part is not None]
        else:
            yield [word]
