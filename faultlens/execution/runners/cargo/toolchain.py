"""Lets Cargo build in a sandbox: offline, from downloaded crates, and without credentials."""

import json
import os
import re
import shlex
import shutil
import subprocess
import tomllib
from collections.abc import Iterator
from pathlib import Path

from faultlens.execution.clone import Version
from faultlens.execution.runners.build_folder import BuildFolder
from faultlens.execution.runners.programs import toolchain_of
from faultlens.execution.sandboxes.job import Job
from faultlens.execution.workspace import Workspace

# Cargo unpacks and checks out of these, and so needs a home of its own to write to.
_CACHES = {"registry": ("index", "cache"), "git": ("db",)}
# The settings that say under which name a registry's crates were cached.
_SOURCE_KEYS = {"source": ("registry", "replace-with"), "registries": ("index",)}
_HAS_LOGIN = re.compile(r"//[^/]*@|\?")


class CargoBuilds:
    """Makes the jobs of one investigation, which share what Cargo has compiled."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.folder = BuildFolder(workspace, "cargo-target", (".rs",))
        self._version: Version | None = None

    def prepare(self, version: Version) -> None:
        """Dates anew the project's own files that Cargo must build again. Crates stay built."""
        clone = self._workspace.clone
        files = clone.tree(version.tree).entries
        scripts = [path for path in files if path.endswith("build.rs")]
        # A build script that writes among the sources must run again once those are cleaned.
        left = clone.git.names("ls-files", "-z", "--others", "--modified") if scripts else []
        if not self.folder.move_to(version):
            self.folder.touch(version, files)
        elif scripts and (version != self._version or any(path.endswith(".rs") for path in left)):
            # What a build script says that it reads is often not all.
            self.folder.touch(version, scripts)
        self._version = version

    def offline(self, job: Job) -> Job:
        """The job with the toolchain and the downloaded crates, read-only."""
        home = self._workspace.files.exchange / ".cargo"
        rustup = Path(os.environ.get("RUSTUP_HOME") or Path.home() / ".rustup")
        caches = {
            home / name / part: self._in_cargo_home(name) / part
            for name, parts in _CACHES.items()
            for part in parts
        }
        lines = [
            shlex.join(["mkdir", "-p", *(str(home / name) for name in _CACHES)]),
            shlex.join(["rm", "-rf", *map(str, caches)]),
            *(
                "[ ! -d {0} ] || ln -s {0} {1}".format(*map(shlex.quote, (str(cache), str(link))))
                for link, cache in caches.items()
            ),
            f'{shlex.join(["printf", "%s", "".join(self._sources())])} > "$CARGO_HOME/config.toml"',
        ]
        env = {
            "CARGO_HOME": str(home),
            "CARGO_NET_OFFLINE": "true",
            "CARGO_BUILD_BUILD_DIR": str(self.folder.path),
            "RUSTUP_HOME": str(rustup),
            "RUSTUP_AUTO_INSTALL": "0",
            # A cache such as sccache has a server, which cannot be reached from here.
            "RUSTC_WRAPPER": "",
            **{name: os.environ[name] for name in ["RUSTUP_TOOLCHAIN"] if name in os.environ},
        }
        toolchain = [
            *toolchain_of("cargo"),
            *toolchain_of("rustc"),
            *map(self._in_cargo_home, _CACHES),
        ]
        if proxy := shutil.which("rustup"):
            toolchain += (Path(proxy).parent, rustup / "toolchains", rustup / "settings.toml")
        command = "\n".join([*lines, job.command])
        return Job(command, job.folder, {**env, **job.env}, [*job.toolchain, *toolchain])

    def _in_cargo_home(self, name: str) -> Path:
        path, moved = self._workspace.in_home(f".cargo/{name}"), os.environ.get("CARGO_HOME")
        return Path(moved, name) if moved and path == Path.home() / ".cargo" / name else path

    def _sources(self) -> Iterator[str]:
        """Lines of TOML with the user's mirrors and registries, and with none of their tokens."""
        home = Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo")
        file = next(filter(Path.is_file, (home / "config", home / "config.toml")), None)
        try:
            settings = tomllib.loads(file.read_text("utf-8")) if file else {}
        except (OSError, ValueError):
            return
        for table, keys in _SOURCE_KEYS.items():
            for name, entry in settings.get(table, {}).items():
                for key in keys if isinstance(entry, dict) else ():
                    if isinstance(value := entry.get(key), str) and not _HAS_LOGIN.search(value):
                        yield f"{table}.{json.dumps(name)}.{key} = {json.dumps(value)}\n"


def llvm_tools(sysroot: str, host: str, llvm: str) -> tuple[Path, Path] | None:
    """llvm-profdata and llvm-cov of the compiler's major version, as no other reads its output."""
    names = ("llvm-profdata", "llvm-cov")
    own = [Path(sysroot, "lib/rustlib", host, "bin", name) for name in names]
    if all(map(Path.is_file, own)):
        return own[0], own[1]
    for suffix in (f"-{llvm}", ""):
        found = [Path(path) for name in names if (path := shutil.which(name + suffix))]
        if len(found) == len(names):
            said = subprocess.run([found[1], "--version"], capture_output=True).stdout
            if f"LLVM version {llvm}.".encode() in said:
                return found[0].resolve(), found[1].resolve()
    return None
