"""Takes a `go test` command apart, so that it can be run for other packages and tests."""

import os
import re
import shlex
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from faultlens.execution.runners.programs import toolchain_of
from faultlens.execution.runners.words import plain_command
from faultlens.execution.workspace import Workspace

PROJECT_FILES = ("go.mod", "go.work")
# Flags that would hide tests, repeat them, or write what nobody reads.
_DROPPED = {
    "count", "cover", "covermode", "coverpkg", "coverprofile", "failfast", "json", "timeout", "v",
}  # fmt: skip
_WITH_VALUE = {
    "asmflags", "bench", "benchtime", "count", "covermode", "coverpkg", "coverprofile", "cpu",
    "gcflags", "ldflags", "mod", "modfile", "overlay", "p", "parallel", "pgo", "run", "shuffle",
    "skip", "tags", "timeout", "vet",
}  # fmt: skip
_SWITCHES = {
    "a", "asan", "benchmem", "buildvcs", "cover", "failfast", "fullpath", "json", "msan", "race",
    "short", "trimpath", "v",
}  # fmt: skip


@dataclass(frozen=True)
class GoTest:
    variables: dict[str, str]
    # By name, without the dash. A switch has no value.
    flags: dict[str, str | None]
    packages: list[str]

    @classmethod
    def parse(cls, command: str) -> "GoTest | None":
        """Takes apart one plain `go test` or `gotestsum` with flags that we know.

        None for anything else.
        """
        variables, words = plain_command(command)
        if words[:1] == ["gotestsum"]:
            words = [
                "go",
                "test",
                *(words[words.index("--") + 1 :] if "--" in words else ["./..."]),
            ]
        if words[:2] != ["go", "test"]:
            return None
        flags: dict[str, str | None] = {}
        packages, rest = [], iter(words[2:])
        for word in rest:
            name, has_value, value = word.lstrip("-").partition("=")
            if not word.startswith("-"):
                packages.append(word)
            elif name in _WITH_VALUE | _SWITCHES:
                flags[name] = (
                    value if has_value else next(rest, "") if name in _WITH_VALUE else None
                )
            else:
                return None
        kept = {name: value for name, value in flags.items() if name not in _DROPPED}
        return cls(variables, kept, packages or ["."])

    def line(self, packages: Iterable[str], **flags: str | None) -> str:
        words = (
            f"-{name}" if value is None else f"-{name}={value}"
            for name, value in (self.flags | flags).items()
        )
        return shlex.join(["go", "test", *words, *packages])

    def listing(self, template: str) -> str:
        flags = [f"-{n}={v}" for n, v in self.flags.items() if n in ("tags", "mod", "modfile")]
        return shlex.join(["go", "list", "-e", "-find", "-f", template, *flags, *self.packages])


def pattern(names: Iterable[str]) -> str:
    """The pattern of these tests for -run and -skip, which match each level of a name by itself."""
    return "|".join("/".join(f"^{_quoted(level)}$" for level in name.split("/")) for name in names)


def _quoted(level: str) -> str:
    # An escape would not keep Go from counting these as brackets or splitting at them.
    return re.sub(r"[\\.+*?()|\[\]{}^$]", lambda found: f"\\x{ord(found[0]):02x}", level)


def offline(workspace: Workspace) -> tuple[dict[str, str], list[Path]]:
    """The variables and the read-only folders with which Go builds from downloaded modules."""
    modules = workspace.in_home("go/pkg/mod")
    if not workspace.installed:
        gopath = os.environ.get("GOPATH", "").partition(os.pathsep)[0]
        modules = Path(os.environ.get("GOMODCACHE") or (gopath and f"{gopath}/pkg/mod") or modules)
    env = {
        # Keyed by content, so one cache serves every version.
        "GOCACHE": str(workspace.files.exchange / "go-build"),
        "GOMODCACHE": str(modules),
        "GOPROXY": "off",
        # That cache holds results too, and a rerun must never be answered from it.
        "GOFLAGS": f"{os.environ.get('GOFLAGS', '')} -count=1".strip(),
    }
    return env, [*toolchain_of("go"), modules]
