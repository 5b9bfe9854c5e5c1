"""What Maven and Gradle have in common, and what each must supply."""

import os
import posixpath
import re
import shutil
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar

from faultlens.core.errors import CannotRunError
from faultlens.execution.runners.jvm.command import program_in
from faultlens.execution.runners.jvm.selection import Pick
from faultlens.execution.runners.programs import toolchain_of
from faultlens.execution.workspace import Workspace

# A build tool runs for seconds, which is too short for the optimizing compiler to pay.
QUICK_START = "-XX:TieredStopAtLevel=1"
# Code that is not optimized needs more stack, and javac recurses once for each link of a chain.
BUILD_OPTIONS = f"{QUICK_START} -Xss64m"


@dataclass(frozen=True)
class Invocation:
    # They follow the user's own.
    arguments: list[str]
    env: dict[str, str] = field(default_factory=dict)


class BuildTool(ABC):
    PROGRAM: ClassVar[str]
    FILES: ClassVar[tuple[str, ...]]
    # Its package cache and its wrapper's downloads, in the home folder.
    CACHE: ClassVar[str]
    DOWNLOADS: ClassVar[str]
    WRAPPER_SETTINGS: ClassVar[str]
    # The line of output that says that the cache lacks something.
    NOT_CACHED: ClassVar[re.Pattern[str]]
    # What it compiles and generates, where that must be kept for a rerun not to compile again.
    COMPILED: ClassVar[re.Pattern[str] | None] = None

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.tree = workspace.clone.tree(workspace.project.commit)
        self.notes: list[str] = []
        self.command = workspace.project.command or self.default_command()
        found = program_in(self.command, self.PROGRAM)
        assert found
        self.word = found["word"]
        self.program = self._find_program()
        self.java_home, self.java_version = _find_java()

    @abstractmethod
    def default_command(self) -> str: ...

    def packaging(self) -> str | None:
        """A command that also makes the modules' archives, if the user's runs have had them."""
        return None

    def shuffling(self, seed: str, classes: Sequence[str]) -> list[str]:
        """The arguments that shuffle the tests by a seed, and keep these classes in order."""
        return []

    @abstractmethod
    def selecting(self, picks: Collection[Pick]) -> list[str]:
        """The arguments that a user would add to run these tests."""

    @abstractmethod
    def invocation(self, plan: Path, picks: Collection[Pick] | None, agent: str) -> Invocation:
        """The arguments and variables for one build.

        `agent` is the option for the tests' JVM, or empty. None picks every test.
        """

    @abstractmethod
    def installation(self) -> Iterable[Path]:
        """What the sandbox must show of it."""

    @abstractmethod
    def fetching_asm(self) -> str:
        """The command that puts a recent ASM, the library that the agent needs, into its cache."""

    def only_tests_failed(self, output: str) -> bool:
        """Whether a build that failed has still run all its tests."""
        return False

    def in_folder(self, name: str) -> str:
        return posixpath.normpath(posixpath.join(self.workspace.project.folder, name))

    def launcher(self, top: str = ".") -> str:
        """The wrapper in the folder `top`, if the project has one."""
        wrapper = f"{top}/{self.PROGRAM}w"
        return wrapper if self.in_folder(wrapper) in self.tree else self.PROGRAM

    def _find_program(self) -> Path:
        """A wrapper would download and write to the home folder, so what it fetched is run."""
        is_wrapper = self.word.endswith("w")
        if is_wrapper and (downloaded := self._downloaded()):
            return downloaded
        found = shutil.which(self.PROGRAM if is_wrapper else Path(self.word).expanduser())
        if not found:
            remedy = f"run `{self.word} --version` once" if is_wrapper else "install it"
            raise CannotRunError(f"{self.PROGRAM} is not on PATH; {remedy}")
        if is_wrapper:
            self.notes.append(
                f"{self.word} has not downloaded its version of {self.PROGRAM} yet, so the one on "
                f"PATH ran the tests; run `{self.word} --version` once to change that"
            )
        return Path(found).resolve()

    def _downloaded(self) -> Path | None:
        settings = self.in_folder(posixpath.join(self.word, "..", self.WRAPPER_SETTINGS))
        text = self.tree.text(settings)
        if not (url := re.search(r"(?m)^distributionUrl.*/([\w.-]+?)(-bin|-all)?\.zip\s*$", text)):
            return None
        downloads = self.workspace.in_home(self.DOWNLOADS)
        # Wrappers differ in whether they keep the archive's suffix and its top folder.
        layouts = [f"{n}/*/{top}bin/{self.PROGRAM}" for n in (url[1], f"{url[1]}{url[2] or ''}")
                   for top in ("", "*/")]  # fmt: skip
        return next((file for layout in layouts for file in downloads.glob(layout)), None)

    def toolchain(self) -> list[Path]:
        java = toolchain_of(str(self.java_home / "bin" / "java"))
        return [*self.installation(), *java, self.workspace.in_home(self.CACHE)]


def _find_java() -> tuple[Path, str]:
    """Its home and version. It is asked, since the program on PATH may only stand in for it."""
    home = os.environ.get("JAVA_HOME")
    if not (java := shutil.which(f"{home}/bin/java" if home else "java")):
        raise CannotRunError("java was not found; install a JDK, or set JAVA_HOME to one")
    question = [java, "-XshowSettings:properties", "-version"]
    answer = subprocess.run(question, capture_output=True, text=True, errors="replace").stderr
    found = dict(re.findall(r"(?m)^ +java\.(home|version) = (.*)$", answer))
    if len(found) < 2:
        raise CannotRunError(f"{java} does not start: {answer.strip()}")
    # Java 8 names the runtime within its JDK.
    return Path(found["home"].removesuffix("/jre")), found["version"]
