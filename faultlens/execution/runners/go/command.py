"""Takes a `go test` command apart, so that it can be run for other packages and tests."""

import os
import posixpath
import re
import shlex
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from platformdirs import user_cache_path, user_config_path

from faultlens.core.git.repository import Tree
from faultlens.execution.runners.go.cache import BuildCache
from faultlens.execution.runners.programs import toolchain_of
from faultlens.execution.runners.words import plain_command
from faultlens.execution.workspace import Workspace

PROJECT_FILES = ("go.mod", "go.work")
_USE = re.compile(r"^\s*use\b\s*(?:\(([^)]*)\)|(.+))", re.MULTILINE)
_WORD = re.compile(r'"[^"]*"|`[^`]*`|\S+')
# Flags that would hide tests, repeat them, or write what nobody reads.
_DROPPED = {
    "count", "cover", "covermode", "coverpkg", "coverprofile", "failfast", "json", "timeout", "v",
}  # fmt: skip
_WITH_VALUE = {
    "asmflags", "bench", "benchtime", "count", "covermode", "coverpkg", "coverprofile", "cpu",
    "gcflags", "ldflags", "mod", "modfile", "overlay", "p", "parallel", "pgo", "run", "shuffle",
    "skip", "tags", "timeout", "vet",
}  # fmt: skip
_OF_A_BUILD = {"tags", "mod", "modfile", "race", "trimpath", "gcflags"}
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

    def listing(self, template: str, *options: str) -> str:
        flags = [
            f"-{n}" + f"={v}" * (v is not None) for n, v in self.flags.items() if n in _OF_A_BUILD
        ]
        return shlex.join(["go", "list", "-e", *options, "-f", template, *flags, *self.packages])


def pattern(names: Iterable[str]) -> str:
    """The pattern of these tests for -run and -skip, which match each level of a name by itself."""
    return "|".join("/".join(f"^{_quoted(level)}$" for level in name.split("/")) for name in names)


def _quoted(level: str) -> str:
    # An escape would not keep Go from counting these as brackets or splitting at them.
    return re.sub(r"[\\.+*?()|\[\]{}^$]", lambda found: f"\\x{ord(found[0]):02x}", level)


def workspace_modules(tree: Tree, folder: str) -> list[str]:
    """The patterns for the modules of the nearest go.work, as seen from a folder.

    `./...` stops at the edge of a module, and is an error where the folder is in none.
    """
    start = PurePosixPath(folder)
    for top in (start, *start.parents):
        if (file := str(top / "go.work")) in tree:
            uses = _USE.findall(re.sub(r"//.*", "", tree.text(file)))
            words = (word for use in uses for word in _WORD.findall("".join(use)))
            used = (posixpath.normpath(top / word.strip('"`')) for word in words)
            inner = (m for m in used if str(PurePosixPath(m, "go.mod")) in tree)
            paths = sorted({posixpath.relpath(module, folder) for module in inner})
            return [f"{'' if re.match(r'[.][.]?(/|$)', p) else './'}{p}/..." for p in paths]
    return []


def offline(workspace: Workspace) -> tuple[dict[str, str], list[Path]]:
    """The variables and the read-only folders with which Go builds from downloaded modules."""
    modules = workspace.in_home("go/pkg/mod")
    if not workspace.installed:
        gopath = _setting("GOPATH").partition(os.pathsep)[0]
        modules = Path(_setting("GOMODCACHE") or (gopath and f"{gopath}/pkg/mod") or modules)
    cache = build_cache(workspace)
    env = {
        "GOCACHE": str(cache.folder),
        "GOMODCACHE": str(modules),
        "GOPROXY": "off",
        # That cache holds results too, and a rerun must never be answered from it.
        "GOFLAGS": f"{_setting('GOFLAGS')} -count=1".strip(),
    }
    return env, [*toolchain_of("go"), modules, *cache.earlier]


def build_cache(workspace: Workspace) -> BuildCache:
    return BuildCache(workspace, Path(_setting("GOCACHE") or user_cache_path("go-build")))


def _setting(name: str) -> str:
    """The value in the caller's environment, or else the one that `go env -w` has saved."""
    usual = user_config_path("go") / "env"
    try:
        saved = Path(os.environ.get("GOENV") or usual).read_text("utf-8", "replace")
    except OSError:
        saved = ""
    values = dict(line.partition("=")[::2] for line in saved.splitlines())
    return os.environ.get(name) or values.get(name, "")
