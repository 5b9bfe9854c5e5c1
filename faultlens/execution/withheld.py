"""What the user's shell has and a run in the sandbox did not get."""

import os
import re
import socket
from collections.abc import Callable, Iterator, Sequence
from fnmatch import fnmatch
from functools import cached_property
from itertools import islice
from pathlib import Path

from faultlens.execution.accesses import Accesses
from faultlens.execution.grants import Grant, is_loopback
from faultlens.execution.overlooked import overlooked
from faultlens.execution.recorder import listening_ports
from faultlens.execution.runners.programs import toolchain_of
from faultlens.execution.runners.reports import is_report
from faultlens.execution.sensitive import is_sensitive, is_tool_secret
from faultlens.execution.stand_ins import StandIns
from faultlens.execution.variables import PINNED
from faultlens.execution.workspace import Workspace
from faultlens.store.redaction.redactor import Redactor

# These belong to the login session or to our own process, or name what any sandbox must lack.
_OF_THE_SESSION = re.compile(
    r"HOME|PATH|USER|PWD|OLDPWD|SHLVL|_|TMPDIR|TE?MP|DISPLAY|COLUMNS|LINES|LD_PRELOAD"
    r"|(XDG|SSH|DBUS|FAULTLENS|DAGSTER|COV_CORE|BASH_FUNC|PYTEST_(CURRENT|XDIST|VERSION)).*"
    # These only make a crash print more, which would pass for another failure.
    r"|RUST_(LIB_)?BACKTRACE|GOTRACEBACK"
    r"|GIT_(DIR|WORK_TREE|INDEX_FILE)|.*_(PROXY|proxy)"
)
# Made again by the tools that use them, or of no concern to a test.
_CACHES = ("__pycache__", "*.pyc", ".*_cache", ".hypothesis", ".coverage*", ".git")
# Folders that all programs share. What a program wants within them, it asks for by its own path.
SHARED_FOLDERS = (".cache", ".config", ".local", ".local/share", ".local/lib", ".local/state")
# The C library tries these on every look-up, and does as well without.
_SYSTEM_SOCKETS = re.compile(r"/(var/)?run/(nscd|systemd|avahi-daemon|dbus)/|/var/lib/sss/")
# These resolve for nobody (RFC 6761), or only name this machine.
_NO_ONES = re.compile(r"(^|\.)(invalid|test|example|localhost|local|arpa)$")
_ASKING = ("read", "list", "look", "run")
_MOST_PATHS = 200


class Withheld:
    """The grants that would bring a run closest to one in the user's shell, secrets apart."""

    def __init__(self, workspace: Workspace, redactor: Redactor) -> None:
        self._workspace, self._checkout = workspace, workspace.files.checkout
        self.stand_ins = StandIns(workspace, redactor)
        # What the tests get unasked, and so is not withheld.
        self.inherited: Sequence[Grant] = ()
        # The grants that the latest failure was found to rest on.
        self.last_needed: list[Grant] = []

    @cached_property
    def _variables(self) -> list[Grant]:
        settings = self._workspace.settings
        settled = {*PINNED, *settings.sandbox.pass_env, settings.model.key_env}
        settled |= {grant.name for grant in self._workspace.project.allowed}
        names = (name for name in sorted(os.environ) if not _OF_THE_SESSION.fullmatch(name))
        return [self.stand_ins.variable(name) for name in names if name not in settled]

    @property
    def variables(self) -> list[Grant]:
        return [grant for grant in self._variables if grant not in self.inherited]

    def paths(self, accesses: Accesses) -> list[Grant]:
        """The withheld paths that the run asked for.

        Without a record, all of the checkout's untracked ones.
        """
        made = {self.on_this_machine(path) for path in accesses.lacked("make")}
        asked = {self.on_this_machine(path) for path in accesses.lacked(*_ASKING)}
        # A program that misses its settings or its database often writes a blank one.
        replaced = {
            path
            for path in made & asked
            if path.is_file()
            and (path in self.untracked or not path.is_relative_to(self._checkout))
        }
        asked -= made - replaced
        asked = {
            path
            for path in asked
            if not _is_cache(path, self._checkout) and os.access(path, os.R_OK)
        }
        # A tool's own output is left to it, or the tool would find the folder read-only.
        holding_output = {folder for path in made for folder in (path, *path.parents)}
        written_into = set(self._written_into(made))
        holding_output -= replaced | written_into
        listed = {self.on_this_machine(path) for path in accesses.got("list")}
        unseen = (
            path
            for path in self.untracked
            if (path.parent in listed or not accesses.were_recorded)
            and not (path.suffix == ".xml" and is_report(path))
        )
        # A link can lead out of the checkout, or from an installed package back into it.
        asked |= {path.resolve() for path in asked}
        inside = {path for path in asked if path.is_relative_to(self._checkout)}
        seen = {self.on_this_machine(path) for path in (*accesses.opened, *accesses.got("look"))}
        files = self.overlooked(
            lambda path: path in seen or path.parent in listed or not accesses.were_recorded
        )
        wanted = {
            *(self._entry_of(path, holding_output) for path in inside),
            *written_into,
            *islice(unseen, _MOST_PATHS),
            *(path for path in files if not _is_cache(path, self._checkout)),
            *self._outside(asked - inside, accesses),
        }
        given = (*self.inherited, *self._workspace.project.allowed)
        allowed = [Path(grant.name) for grant in given if grant.kind == "path"]
        chosen = {path for path in wanted - holding_output if path}
        chosen = {path for path in chosen if not any(map(path.is_relative_to, allowed))}
        outermost = sorted(path for path in chosen if not chosen.intersection(path.parents))
        return list(filter(None, map(self.grant_of, outermost[:_MOST_PATHS])))

    def on_this_machine(self, path: str) -> Path:
        """The user's own path for one that the run asked for.

        Without a sandbox, the clone and the home folder stand at paths of their own.
        """
        workspace, seen = self._workspace, Path(path)
        places = {workspace.root: self._checkout, workspace.files.exchange / "home": Path.home()}
        for there, here in places.items():
            if seen.is_relative_to(there):
                return here / seen.relative_to(there)
        return seen

    @cached_property
    def untracked(self) -> list[Path]:
        repository, mounted = self._workspace.project.repository, self._workspace.files.mounted
        names = [] if repository.is_bare else repository.git.names("ls-files", "-zo", "--directory")
        in_clone = self._workspace.clone.tree(self._workspace.project.commit).entries
        known = {Path(name) for name in (*in_clone, *mounted)}
        known |= {folder for path in known for folder in path.parents}
        paths = [self._checkout / name for name in names if Path(name) not in known]
        return [path for path in paths if not _is_cache(path, self._checkout)]

    def _written_into(self, made: set[Path]) -> Iterator[Path]:
        """Untracked folders, such as `logs`, that the run writes to and counts on being there.

        One with programs in it is a build folder, which may have been made by other means.
        """
        for folder in self.untracked:
            if folder not in made and folder.is_dir() and any(folder in p.parents for p in made):
                files = filter(Path.is_file, islice(folder.rglob("*"), _MOST_PATHS))
                yield from () if any(os.access(file, os.X_OK) for file in files) else [folder]

    def overlooked(self, wanted: Callable[[Path], bool]) -> list[Path]:
        project, checkout = self._workspace.project, self._checkout
        tree = self._workspace.clone.tree(project.commit)
        found = overlooked(project.repository, tree, lambda path: wanted(checkout / path))
        return [checkout / path for path in found]

    def grant_of(self, path: Path) -> Grant | None:
        """That of a file which the user has deleted takes the clone's away."""
        is_deleted = path.is_relative_to(self._checkout) and not os.path.lexists(path)
        return Grant("path", str(path), str(path)) if is_deleted else self.stand_ins.path(path)

    def _entry_of(self, path: Path, holding_output: set[Path]) -> Path | None:
        """The whole of the untracked folder that a path is in, unless the run writes there."""
        entry = next(filter(path.is_relative_to, self.untracked), None)
        if entry and entry not in holding_output:
            return entry
        mounted = (self._checkout / name for name in self._workspace.files.mounted)
        return None if not path.is_file() or any(map(path.is_relative_to, mounted)) else path

    def _outside(self, asked: set[Path], accesses: Accesses) -> Iterator[Path]:
        shared = {Path.home() / name for name in SHARED_FOLDERS}
        programs = {Path(path) for path in accesses.lacked("run", "look")}
        for path in asked - shared:
            # Of a folder of credentials, only single files are tried, and as stand-ins.
            is_closed = is_sensitive(str(path)) and not path.is_file()
            is_tools = is_tool_secret(path.name) and not is_sensitive(path.name)
            if is_closed or is_tools:
                continue
            if path in programs and path.is_file() and os.access(path, os.X_OK):
                yield from toolchain_of(str(path))
            elif path.is_file() or (path.is_dir() and len(path.parts) > 2):
                yield path


def folder_of_tool(path: Path, checkout: Path) -> Path:
    """Such as `~/.rustup`, for any file in it: a user grants that once, and not file by file."""
    home = Path.home()
    tops = (folder for folder in path.parents if folder.parent == home)
    top = next(tops, path) if not path.is_relative_to(checkout) else path
    return top if top.name.startswith(".") and top.name not in SHARED_FOLDERS else path


def refused_addresses(accesses: Accesses, *, served_here_only: bool) -> list[str]:
    """The addresses on this machine that the run could not connect to, as `--allow` takes them."""
    served = {subject.split()[1] for subject in accesses.got("connect")}
    hosts = {
        int(port): host
        for host, port in map(str.split, sorted(accesses.lacked("connect"), reverse=True))
        if is_loopback(host) and port not in served
    }
    ports = hosts.keys() & listening_ports() if served_here_only else hosts.keys()
    sockets = [
        path
        for path in sorted(accesses.lacked("socket") - accesses.got("socket"))
        if not _SYSTEM_SOCKETS.match(path) and (not served_here_only or Path(path).is_socket())
    ]
    spelt = {"::1": "[::1]", "::": "[::1]", "0.0.0.0": "127.0.0.1"}
    named = {port: spelt.get(host, host.removeprefix("::ffff:")) for port, host in hosts.items()}
    return [*(f"{named[port]}:{port}" for port in sorted(ports)), *sockets]


def outside_hosts(accesses: Accesses) -> list[str]:
    """The hosts beyond this machine that the run looked up or tried to reach.

    One may be unnamed.
    """
    names = accesses.lacked("lookup")
    names = names - {""} or names
    own = socket.gethostname().partition(".")[0]
    hosts = {name for name in names if not _NO_ONES.search(name) and name.partition(".")[0] != own}
    tried = {subject.split()[0] for subject in accesses.lacked("connect")}
    return sorted(hosts | {host for host in tried if not is_loopback(host)})


def _is_cache(path: Path, checkout: Path) -> bool:
    parts = path.relative_to(checkout).parts if path.is_relative_to(checkout) else path.parts[-2:]
    return any(fnmatch(part, pattern) for part in parts for pattern in _CACHES)
