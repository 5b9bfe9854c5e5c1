"""Puts other versions of Python packages in the place of the installed ones."""

import importlib.metadata
import os
import re
import shlex
import shutil
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement

from faultlens.core.errors import CannotRunError
from faultlens.core.scratch import remove
from faultlens.execution.packages import wheels
from faultlens.execution.packages.installed import Package, in_sandbox, normal_name, on_this_machine
from faultlens.execution.packages.installer import Installer, NotInstalledError, Tool
from faultlens.execution.packages.overlay import Overlay
from faultlens.execution.runners.programs import toolchain_of
from faultlens.execution.runners.python.inside import python_of
from faultlens.execution.runners.python.interpreter import Interpreter

# The name by which a stack trace is known to be in a library.
_SITE = "site-packages"
_VARIABLES = (
    r"PIP_((EXTRA_)?INDEX_URL|NO_INDEX|FIND_LINKS|TRUSTED_HOST|PROXY|(DEFAULT_)?TIMEOUT)"
    r"|UV_(DEFAULT_INDEX|(EXTRA_)?INDEX(_\w+)?|FIND_LINKS|NATIVE_TLS|INSECURE_HOST|HTTP_TIMEOUT)"
)
_SETTINGS = (
    "/etc/pip.conf", "~/.pip/pip.conf", "~/.config/pip/pip.conf",
    "/etc/uv/uv.toml", "~/.config/uv/uv.toml", "~/.netrc",
)  # fmt: skip
# Settings of the user's that would send an install elsewhere, or refuse it.
_FIXED = {"PIP_USER": "0", "PIP_REQUIRE_VIRTUALENV": "0", "PIP_REQUIRE_HASHES": "0"}
_OWN_INDEX = r"^ *(-i |--(extra-)?index-url)|^\[+tool\.(uv\.index|poetry\.source|pdm\.source)"


class PythonPackages:
    def __init__(self, installer: Installer) -> None:
        self._installer, self._workspace = installer, installer.workspace

    def overlay(
        self, wanted: Mapping[Package, str], pins: Callable[[str], list[str]]
    ) -> tuple[Overlay, dict[str, str]]:
        """The packages at these specifiers, and what those need and do not find installed.

        Also returns the version of each that was taken. `pins` gives the project's for a package.
        """
        placed = {p.name: (p.folder, self._fetched(p.name, spec)) for p, spec in wanted.items()}
        waiting = list(placed.values())
        while waiting:
            site, folder = waiting.pop()
            for need in self._needs(folder):
                name = normal_name(need.name)
                present = _distribution(site, name)
                if name in placed or (present and need.specifier.contains(present.version, True)):
                    continue
                own = [pin for pin in pins(name) if need.specifier.contains(pin.lstrip("="), True)]
                placed[name] = site, self._fetched(name, next(iter(own), str(need.specifier)))
                waiting.append(placed[name])
        mounts = frozenset(
            (in_sandbox(self._workspace, target), source)
            for site, folder in placed.values()
            for target, source in _counterparts(site, folder)
        )
        found = {name: _distribution(folder, name) for name, (_, folder) in placed.items()}
        versions = {name: about.version for name, about in found.items() if about}
        return Overlay(mounts, tuple(sorted(folder for _, folder in placed.values()))), versions

    def _needs(self, folder: Path) -> Iterator[Requirement]:
        release = list(map(str, self._python.version))
        python = {"python_version": ".".join(release[:2]), "python_full_version": ".".join(release)}
        for about in importlib.metadata.distributions(path=[str(folder)]):
            for need in filter(None, map(_requirement, about.requires or ())):
                if not need.marker or need.marker.evaluate({**python, "extra": ""}):
                    yield need

    def _fetched(self, name: str, specifier: str) -> Path:
        text = name + re.sub(r"^=?(?=\d)", "==", specifier)
        if not (requirement := _requirement(text)) or requirement.url:
            raise NotInstalledError(f"{text} is no requirement that pip takes")
        key = ("python", requirement, self._python.executable, self._python.version)
        return (
            self._installer.kept(text, key, lambda into: self._install(requirement, into)) / _SITE
        )

    def _install(self, requirement: Requirement, into: Path) -> None:
        installer, (program, tool) = self._installer, self._tool
        install = f"{program} --quiet --no-deps --target {_SITE} {shlex.quote(str(requirement))}"
        links = [Path(link) for link in os.environ.get("PIP_FIND_LINKS", "").split()]
        shown = {link: link for link in links if link.is_absolute() and link.is_dir()}
        (cached := into / "wheels").mkdir()
        if installer.may_read_caches:
            wheels.gather(normal_name(requirement.name), cached)
            places = shlex.join(f"--find-links={place}" for place in (cached, *shown))
            command = f"{install} --only-binary :all: --no-index {places}"
            is_there = not installer.run(tool, command, into, online=False, shown=shown)
            remove(cached)
            if is_there:
                return
        if not installer.is_granted:
            raise installer.refusal(str(requirement))
        # Building from source runs the package's own script, so it is the last resort.
        for option in ("--only-binary :all:", *[""] * self._may_build):
            command = f"{install} {option}"
            if not (error := installer.run(tool, command, into, online=True, shown=shown)):
                return
        raise NotInstalledError(f"{requirement} could not be installed ({error})")

    @cached_property
    def _may_build(self) -> bool:
        """Where the project has an index of its own, the public package may be a stranger's."""
        search = ("grep", "-qE", _OWN_INDEX, self._workspace.project.commit, "--")
        paths = ("*.txt", "*.in", "*pyproject.toml")
        return self._workspace.clone.git.attempt(*search, *paths).returncode == 1

    @cached_property
    def _python(self) -> Interpreter:
        try:
            return python_of(self._workspace, ())
        except CannotRunError as error:
            raise NotInstalledError(str(error)) from None

    @cached_property
    def _tool(self) -> tuple[str, Tool]:
        """The environment's own pip. One that uv made has none."""
        python, shown = shlex.quote(str(self._python.executable)), self._python.toolchain
        folders = (on_this_machine(self._workspace, folder) for folder in self._python.folders)
        if any((folder / "pip").is_dir() for folder in folders):
            program = f"{python} -I -m pip install"
        elif found := shutil.which("uv"):
            program = f"{shlex.quote(found)} pip install --python {python}"
            shown += toolchain_of(found)
        elif found := shutil.which("pip3"):
            program = f"{shlex.quote(found)} --python {python} install"
            # In a virtual environment, its Python is a link to another installation.
            shown += toolchain_of(found)
            shown += toolchain_of(str(Path(found).resolve().with_name("python3")))
        else:
            raise NotInstalledError("neither pip nor uv is installed")
        return program, Tool(shown, _VARIABLES, _SETTINGS, _FIXED)


def _requirement(text: str) -> Requirement | None:
    try:
        return Requirement(text)
    except InvalidRequirement:
        return None


def _distribution(site: Path, name: str) -> importlib.metadata.Distribution | None:
    return next(iter(importlib.metadata.distributions(name=name, path=[str(site)])), None)


def _counterparts(site: Path, fetched: Path) -> Iterator[tuple[Path, Path]]:
    """Each installed file or folder that a fetched one stands for, with that one."""
    for source in fetched.iterdir():
        target = site / source.name
        if source.suffix == ".dist-info":
            name = normal_name(source.name.partition("-")[0])
            twins = site.glob("*.dist-info")
            yield from ((t, source) for t in twins if normal_name(t.name.split("-")[0]) == name)
        elif source.name == "__pycache__" or not target.exists():
            continue
        elif source.is_dir() and source.name.isidentifier() and not any(source.glob("__init__.*")):
            # A namespace, such as `google`, holds other packages too.
            yield from _counterparts(target, source)
        elif source.is_dir() == target.is_dir():
            yield target, source
