"""What a run asked for and the sandbox did not give it."""

import shlex
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import Literal

from faultlens.cases.base import FrozenModel
from faultlens.core.text import some

# Folders that are usually built from the source. Granted, they would be stale at other commits.
_BUILD_OUTPUT = {"dist", "build", "lib", "out", "bin", "target", "gen", "generated"}


class Lack(FrozenModel):
    # A "file" is in the checkout and a "path" outside it. A "secret" is a variable that was tried
    # only with a stand-in, and a "secret_file" likewise. An "unstated" variable is one that the
    # code reads, and of which the evidence does not say what it was. An "install" is leave to
    # download the dependencies of another commit.
    kind: Literal[
        "variable", "secret", "unstated", "file", "secret_file", "path", "package", "address",
        "network", "install",
    ]  # fmt: skip
    name: str
    # For secrets, the names that code reads them by.
    keys: list[str] = []

    def __str__(self) -> str:
        return {
            "variable": f"the variable {self.name}",
            "secret": f"the real value of {self.name}",
            "unstated": f"whatever value {self.name} had in the failing run",
            "file": f"{self.name}, which is in your checkout but not in git",
            "secret_file": f"the secrets in {self.name}",
            "path": self.name,
            "package": f"the package {self.name}, which is not installed where the tests ran",
            "address": f"the server at {self.name}",
            "network": f"the network ({self.name})" if self.name else "the network",
            "install": "the network, to install other versions of its dependencies",
        }[self.kind]

    @property
    def is_build_output(self) -> bool:
        return self.kind == "file" and PurePosixPath(self.name).name in _BUILD_OUTPUT


def listed(lacks: Sequence[Lack]) -> str:
    return some(list(map(str, lacks)), 4)


def grantable(lacks: Sequence[Lack]) -> list[Lack]:
    """Those for which `--allow` is the remedy."""
    others = ("network", "unstated", "package")
    return [lack for lack in lacks if lack.kind not in others and not lack.is_build_output]


def remedy(lacks: Sequence[Lack], *, unattended: bool = False) -> str:
    """How to give the tests these things, as an instruction."""
    steps = []
    if built := [lack.name for lack in lacks if lack.is_build_output]:
        steps.append(f"build {some(built)} in `--test-command`, so that each commit has its own")
    if unstated := [lack.name for lack in lacks if lack.kind == "unstated"]:
        steps.append(f"state {some(unstated)} under `variables` in a run file among the evidence")
    if any(lack.kind == "package" for lack in lacks):
        steps.append("install the package, or name the right environment with `--test-command`")
    if names := [lack.name for lack in grantable(lacks)]:
        option = " ".join(f"--allow {shlex.quote(name)}" for name in names)
        setting = f"list {some(names, 4)} as `allow` under [sandbox] in the service's settings"
        steps.append(setting if unattended else f"grant that with `{option}`")
    if any(lack.kind == "network" for lack in lacks):
        steps.append(
            "point the tests at a server on loopback and grant it with `--allow`, or give up the "
            'sandbox with `kind = "none"` under [sandbox] in faultlens.toml'
        )
    return "; ".join(steps)
