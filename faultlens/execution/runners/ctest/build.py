"""Builds each version of a CMake project, starting from what was built for the last one."""

import os
import re
import shlex
import shutil
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from faultlens.core.errors import CannotRunError
from faultlens.core.git.repository import Tree
from faultlens.execution.clone import Version
from faultlens.execution.runners.build_folder import BuildFolder
from faultlens.execution.runners.crashes import written
from faultlens.execution.runners.ctest.command import CTestCommand
from faultlens.execution.runners.programs import toolchain_of
from faultlens.execution.runners.words import assignments
from faultlens.execution.sandboxes.job import Job
from faultlens.execution.workspace import Workspace

SOURCES = (".c", ".cc", ".cpp", ".cxx", ".h", ".hh", ".hpp", ".hxx")
# The name of the program that reads the compiler's coverage data, in the build folder.
GCOV = "faultlens-gcov"
_FOLDER = "faultlens-build"
_PROGRAMS = ("cmake", "ctest", "make", "ninja", "cc", "c++", "gcov", "llvm-cov")
_CACHED = re.compile(r"^([\w.+-]+):(\w+)=(.+)$", re.MULTILINE)
_CHOICES = re.compile(
    r"CMAKE_(BUILD_TYPE|(C|CXX)_(COMPILER|FLAGS|STANDARD)|PREFIX_PATH|TOOLCHAIN_FILE)"
)
_FETCHES = re.compile(r"FetchContent_Declare\s*\([^)]*\)", re.IGNORECASE)
# Debug information does not change the code that is made.
_DEBUG = 'add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:-g>")\n'
_COVERAGE = rf"""add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:--coverage>")
add_link_options(--coverage)
foreach(faultlens_language C CXX)
  string(REGEX MATCH "[0-9]+" faultlens_major "${{CMAKE_${{faultlens_language}}_COMPILER_VERSION}}")
  if(CMAKE_${{faultlens_language}}_COMPILER_ID MATCHES GNU)
    find_program(FAULTLENS_GCOV NAMES gcov-${{faultlens_major}} gcov)
    file(WRITE "${{CMAKE_BINARY_DIR}}/{GCOV}" "\"${{FAULTLENS_GCOV}}\" \"$@\"")
  elseif(CMAKE_${{faultlens_language}}_COMPILER_ID MATCHES Clang)
    find_program(FAULTLENS_GCOV NAMES llvm-cov-${{faultlens_major}} llvm-cov)
    file(WRITE "${{CMAKE_BINARY_DIR}}/{GCOV}" "\"${{FAULTLENS_GCOV}}\" gcov \"$@\"")
  endif()
endforeach()
"""


class CMakeBuild:
    """Makes jobs that build a version and then run commands in the build folder.

    That folder lies in the clone as deep as the user's own, so that relative paths hold. A copy is
    kept from before the tests, so that nothing which they write reaches another run.
    """

    def __init__(
        self, workspace: Workspace, folder: str, command: CTestCommand, *, coverage: bool = False
    ) -> None:
        self._workspace, self._folder, self._command = workspace, folder, command
        self._kept = BuildFolder(workspace, "cmake-coverage" if coverage else "cmake", SOURCES)
        self._settings = _DEBUG + _COVERAGE * coverage
        self._users = workspace.files.mount_source / folder / command.build
        self._cache = {
            n: (k, v) for n, k, v in _CACHED.findall(written(self._users / "CMakeCache.txt"))
        }
        build = PurePosixPath(command.build)
        self._is_inside = not build.is_absolute() and ".." not in build.parts
        self.path = workspace.root.joinpath(folder, _FOLDER, *build.parts[1:] * self._is_inside)
        self._options = [*self._users_choices(), *self._fetched(), *command.configure_options]
        self._last_tree: str | None = None

    def job(self, version: Version, lines: list[str]) -> Job:
        """It ends before `lines` if the version does not build."""
        self._check_fetched(version)
        if not self._kept.move_to(version):
            self._kept.empty(keep="_deps")
        command, variables = self._command, assignments(self._command.build_variables)
        settings = self._kept.path.with_suffix(".cmake")
        own = (o.partition("=")[2] for o in self._options if "CMAKE_PROJECT_INCLUDE=" in o)
        text = self._settings + "".join(f"include([==[{file}]==])\n" for file in own)
        settings.unlink(missing_ok=True)
        settings.write_text(text, "utf-8")
        os.utime(settings, (1, 1))
        configure = ["cmake", *self._options, f"-DCMAKE_PROJECT_INCLUDE={settings}"]
        configure += ["-S", self._source(), "-B", str(self.path)]
        build = ["cmake", "--build", str(self.path), "-j", str(os.cpu_count() or 1)]
        here, kept = (shlex.quote(str(path)) for path in (self.path, self._kept.path))
        keep = (
            f"rm -rf {kept}.new; cp -pPR {here} {kept}.new && rm -rf {kept} && mv {kept}.new {kept}"
        )
        script = [
            shlex.join(["mkdir", "-p", str(self.path.parent)]),
            f"[ ! -d {kept} ] || cp -pPR {kept} {here} || exit",
            *self._alias(),
            f"{variables}{shlex.join(configure)} >/dev/null &&",
            variables + shlex.join([*build, *command.build_options]),
            "built=$?",
            keep * (version.tree != self._last_tree),
            f'[ "$built" = 0 ] && cd {here} || exit "$built"',
            *lines,
        ]
        self._last_tree = version.tree
        return self.asking("\n".join(script))

    def asking(self, script: str) -> Job:
        """A job that has the tools, and builds nothing."""
        compilers = re.findall(r"_COMPILER(?::\w+)?=(.+)", "\n".join(self._options))
        programs = (*_PROGRAMS, *compilers, *self._command.build_variables.values())
        toolchain = [path for program in programs for path in toolchain_of(program)]
        return Job(script, self._folder, {}, toolchain)

    def _alias(self) -> Iterator[str]:
        """For tests that start the project's programs by their usual path."""
        if self._is_inside:
            usual = shlex.quote(f"./{PurePosixPath(self._command.build).parts[0]}")
            yield f"[ -e {usual} ] || ln -s {_FOLDER} {usual}"

    def _source(self) -> str:
        configured = self._cache.get("CMAKE_HOME_DIRECTORY", ("", "."))[1]
        source = self._command.source or self._workspace.relocated(configured)
        # A cache that was made before the checkout was copied or moved names another's sources.
        is_ours = (self._workspace.root / source).is_relative_to(self._workspace.root)
        return source if is_ours else "."

    def _users_choices(self) -> Iterator[str]:
        """What the user's build folder was configured with, if the command does not say."""
        for name, (kind, value) in () if self._command.source else self._cache.items():
            is_option = kind == "BOOL" and not name.startswith(("CMAKE_", "FETCHCONTENT_"))
            if is_option or _CHOICES.fullmatch(name):
                yield f"-D{name}={self._workspace.relocated(value)}"
            elif name == "CMAKE_GENERATOR":
                yield f"-G{value}"

    def _fetched(self) -> Iterator[str]:
        """There is no network, so FetchContent gets what it has downloaded for the user."""
        for source in sorted(self._users.glob("_deps/*-src")):
            copy = self._workspace.files.exchange / "cmake-fetched" / source.name
            if source.is_dir() and not source.is_symlink():
                if not os.path.lexists(copy):
                    ignore = shutil.ignore_patterns(".git")
                    shutil.copytree(source, copy, symlinks=True, ignore=ignore)
                yield f"-DFETCHCONTENT_SOURCE_DIR_{source.name.removesuffix('-src').upper()}={copy}"

    def _check_fetched(self, version: Version) -> None:
        if any(option.startswith("-DFETCHCONTENT_SOURCE_DIR_") for option in self._options):
            trees = map(self._workspace.clone.tree, (version.tree, self._workspace.project.commit))
            then, now = map(_declarations, trees)
            if then - now:
                raise CannotRunError(
                    "it fetches other dependencies than those in your build folder, "
                    "and tests run offline"
                )


def cmake_files(tree: Tree) -> list[str]:
    files = [p for p in tree.entries if p.endswith(".cmake") or Path(p).name == "CMakeLists.txt"]
    tree.prefetch(files)
    return files


def _declarations(tree: Tree) -> set[str]:
    texts = map(tree.text, cmake_files(tree))
    return {" ".join(found.split()) for text in texts for found in _FETCHES.findall(text)}
