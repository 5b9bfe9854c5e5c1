"""The languages whose tests Faultlens can drive, each with its runner."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from faultlens.execution.runners import jvm
from faultlens.execution.runners.cargo import manifests as cargo
from faultlens.execution.runners.cargo.command import CargoTest
from faultlens.execution.runners.cargo.runner import cargo_runner
from faultlens.execution.runners.ctest.command import CTestCommand
from faultlens.execution.runners.ctest.runner import DECLARES_PROJECT, LISTS, ctest_runner
from faultlens.execution.runners.go import command as go
from faultlens.execution.runners.go.runner import GoRunner
from faultlens.execution.runners.node import manifest as node
from faultlens.execution.runners.node.runner import NodeRunner
from faultlens.execution.runners.protocol import RunnerFactory
from faultlens.execution.runners.python import layout as python
from faultlens.execution.runners.python.runner import python_runner


@dataclass(frozen=True)
class Language:
    runner: RunnerFactory
    # The files that mark the top of a project, which is where its tests are run from.
    project_files: tuple[str, ...]
    suffixes: tuple[str, ...]
    # Whether a command names one of the runner's tools.
    is_named_in: Callable[[str], object]
    # The runner watches through the environment, and so sees its tool behind any script.
    sees_through_scripts: bool = False
    # As a `Package` names it.
    ecosystem: str | None = None


def _naming(tools: str) -> Callable[[str], object]:
    return re.compile(rf"(?<![\w.-])({tools})(?![\w/-]|\.(?![cm]?js\b))").search


NODE = Language(
    NodeRunner,
    node.PROJECT_FILES,
    (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts"),
    _naming(r"jest|vitest|_?mocha|(node|tsx) (\S+ )*?--test"),
    sees_through_scripts=True,
    ecosystem="node",
)
LANGUAGES = (
    Language(
        python_runner,
        python.PROJECT_FILES,
        (".py",),
        _naming(r"pytest|py\.test|unittest|tox|nox|hatch test"),
        sees_through_scripts=True,
        ecosystem="python",
    ),
    NODE,
    Language(GoRunner, go.PROJECT_FILES, (".go",), go.GoTest.parse, ecosystem="go"),
    Language(
        jvm.jvm_runner,
        jvm.PROJECT_FILES,
        (".java", ".kt", ".groovy"),
        _naming("mvnw?|gradlew?"),
        ecosystem="jvm",
    ),
    Language(cargo_runner, cargo.PROJECT_FILES, (".rs",), CargoTest.parse, ecosystem="rust"),
    Language(ctest_runner, (LISTS,), (".c", ".cc", ".cpp", ".cxx"), CTestCommand.parse),
)


def is_project_top(folder: Path) -> bool:
    """CMake's file is in every folder of a project, so it counts only if it declares one."""
    files = (folder / name for language in LANGUAGES for name in language.project_files)
    return any(
        file.name != LISTS or DECLARES_PROJECT.search(file.read_text(errors="replace"))
        for file in filter(Path.is_file, files)
    )
