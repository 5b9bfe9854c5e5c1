"""Runs a package manager in the sandbox, into a folder of Faultlens's own."""

import dataclasses
import os
import re
import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from faultlens.core.errors import CannotRunError
from faultlens.core.hashing import digest
from faultlens.core.home import Home
from faultlens.core.scratch import remove
from faultlens.execution.clone import Version
from faultlens.execution.grants import INSTALL
from faultlens.execution.launching import record_job, run_job
from faultlens.execution.sandboxes.job import Job
from faultlens.execution.setup_command import LISTING
from faultlens.execution.workspace import Workspace
from faultlens.store.locks import locked
from faultlens.store.redaction.redactor import Redactor

_CERTIFICATES = r"SSL_CERT_(FILE|DIR)|(REQUESTS|CURL)_CA_BUNDLE|NODE_EXTRA_CA_CERTS|PIP_CERT"
_PROXIES = r"(?i:(https?|all|no)_proxy)"


class NotInstalledError(Exception):
    """A version of a package that could not be had. Its text is the reason."""

    def __init__(self, reason: str, *, needs_grant: bool = False) -> None:
        super().__init__(reason)
        self.needs_grant = needs_grant


@dataclass(frozen=True)
class Tool:
    """A package manager: what it needs in order to start, and to reach the user's registry."""

    toolchain: Sequence[Path]
    # A pattern for the names of its variables, and its settings files. Both may hold passwords.
    variables: str
    files: Sequence[str]
    env: Mapping[str, str] = field(default_factory=dict)


class Installer:
    def __init__(
        self,
        workspace: Workspace,
        home: Home,
        redactor: Redactor,
        on_start: Callable[[str], None],
        *,
        unattended: bool,
    ) -> None:
        self._on_start = on_start
        self.workspace, self._home, self._redactor = workspace, home, redactor
        self.is_granted = INSTALL in workspace.project.allowed
        # A stranger's commit could name a private package that the operator's cache holds.
        self.may_read_caches = self.is_granted or not unattended
        # Most commits of a range ask for the same versions.
        self._failures: dict[str, NotInstalledError] = {}

    def kept(self, what: str, key: Sequence[object], fill: Callable[[Path], None]) -> Path:
        """The folder that `fill` has filled for this key, now or in an earlier investigation."""
        name = digest(str(self.workspace.project.repository.root), *key, length=32)
        entry = self._home.environments / name
        if name in self._failures:
            raise self._failures[name]
        with locked(self._home.locks, f"environment-{name}"):
            if not (entry / LISTING).exists():
                self._on_start(f"{'Installing' if self.is_granted else 'Looking for'} {what}")
                remove(entry)
                entry.mkdir(mode=0o700, parents=True)
                try:
                    (entry / "made").mkdir()
                    fill(entry / "made")
                    _remove_links(entry / "made")
                except BaseException as error:
                    remove(entry)
                    if isinstance(error, NotInstalledError):
                        self._failures[name] = error
                    raise
            # Retention counts from the last use.
            (entry / LISTING).touch()
        return entry / "made"

    def refusal(self, what: str) -> NotInstalledError:
        return NotInstalledError(f"{what} is in no local cache", needs_grant=True)

    def run(
        self,
        tool: Tool,
        command: str,
        into: Path,
        *,
        online: bool,
        version: Version | None = None,
        shown: Mapping[Path, Path] | None = None,
    ) -> str | None:
        """Runs a command that writes to `$INTO`, and returns what went wrong, if anything did.

        It runs there, or else in the project's folder at `version`. Only `online` does it have the
        network and the user's registry settings. `shown` holds further read-only mounts.
        """
        workspace, isolation = self.workspace, self.workspace.settings.sandbox
        assert self.is_granted or not online
        if not workspace.sandbox.isolates:
            raise NotInstalledError("other versions of packages need a sandbox")
        wanted = re.compile(f"{tool.variables}|{_CERTIFICATES}|{_PROXIES}")
        names = [name for name in os.environ if online and wanted.fullmatch(name)]
        bundles = [os.environ[name] for name in names if re.fullmatch(_CERTIFICATES, name)]
        # Those under /etc/ssl/certs are in every sandbox, and often links.
        bundles = [path for path in bundles if path and not path.startswith("/etc/ssl/certs")]
        given = {
            "setup_env": [*isolation.setup_env, *names],
            "setup_files": [*isolation.setup_files, *tool.files, *bundles],
        }
        settings = workspace.settings.model_copy(
            update={"sandbox": isolation.model_copy(update=given)}
        )
        for name in names:
            self._redactor.learn(f"{name}={os.environ[name]}")
        at = version or workspace.clone.version(workspace.project.commit)
        workspace.clone.check_out(at)
        own = workspace.installed.toolchain if workspace.installed else []
        start = "" if version else f"cd {shlex.quote(str(into))} || exit\n"
        job = Job(
            start + command,
            workspace.project.folder if version else ".",
            {**tool.env, "INTO": str(into)},
            [*tool.toolchain, *own],
            is_setup=online,
        )
        scratch_home = into.with_name("home")
        scratch_home.mkdir(exist_ok=True)
        mounted = [p for p in workspace.files.mounted if not (workspace.clone.root / p).exists()]
        files = dataclasses.replace(
            workspace.files,
            exchange=into,
            mounted=mounted,
            setup_home=scratch_home,
            overlaid=shown or {},
        )
        record_job(self._home, workspace.sandbox, job, workspace.project.repository.name, at)
        try:
            exit_ = run_job(workspace.sandbox, job, files, settings, give_up=lambda: False)
        except CannotRunError as error:
            return str(error)
        finally:
            # Both may hold a registry's token.
            remove(scratch_home)
            into.with_name("job.sh").unlink(missing_ok=True)
        return None if exit_.status == 0 else exit_.limit or self._complaint(exit_.output)

    def _complaint(self, output: str) -> str:
        lines = self._redactor.text(output).strip().splitlines() or ["it printed nothing"]
        errors = [line for line in lines if re.search(r"(?i)\berr(or)?\b", line)]
        return " ".join(" ".join(errors[:2] or lines[-1:]).split())[:400]


def _remove_links(folder: Path) -> None:
    """Its parts get mounted, and a link that a build script left could lead to any of our files."""
    for parent, folders, files in os.walk(folder):
        for path in (Path(parent, name) for name in (*folders, *files)):
            if path.is_symlink():
                path.unlink()
