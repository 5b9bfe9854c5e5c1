"""A build made real: its repository, the user's shell and its server, in a scratch folder."""

import os
import shutil
import signal
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from string import Template

from . import installs
from .definitions import Build, BuildError, Change, Commit

IGNORED = ["__pycache__", ".pytest_cache", ".venv", "node_modules", "target", "build", "dist"]
GIT = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_AUTHOR_NAME": "Dev",
    "GIT_AUTHOR_EMAIL": "dev@example.com",
    "GIT_COMMITTER_NAME": "Dev",
    "GIT_COMMITTER_EMAIL": "dev@example.com",
}
DAY_S = 86400
TIMEOUT_S = 900
SERVER_START_S = 90


class Checkout:
    """The user's checkout of one build, and the shell that they work in."""

    def __init__(self, build: Build, scratch: Path, cache: Path) -> None:
        self.build = build
        self.scratch = scratch
        self.cache = cache
        self.root = scratch / build.folder
        self.port = _free_port()
        self.commits = {"uncommitted": "uncommitted"}
        """The subject of each commit, by its hash."""
        self.variables = os.environ | GIT | {"SCRATCH": str(scratch), "PORT": str(self.port)}

    def create(self) -> None:
        build = self.build
        shutil.rmtree(self.scratch, ignore_errors=True)
        self.root.mkdir(parents=True)
        self._prepare_shell()
        self.must("git init -q -b main")
        ignore = {".gitignore": "".join(f"{name}\n" for name in [*IGNORED, *build.ignored])}
        for commit in [Commit(subject="Start", write=ignore | build.files), *build.commits]:
            self._commit(commit)
        self.change(build.uncommitted)
        self._write(self.root, build.ignored)
        if build.npm:
            shared = installs.node_modules(self.cache, build.npm)
            shutil.copytree(
                shared, self.root / "node_modules", symlinks=True, copy_function=os.link
            )

    def change(self, change: Change) -> None:
        self._write(self.root, change.write)
        for name, text in change.append.items():
            with (self.root / name).open("a", encoding="utf-8") as file:
                file.write(text)
        for name, old, new in change.edit:
            content = (self.root / name).read_bytes()
            if content.count(old.encode()) != 1:
                raise BuildError(f"{name} does not hold {old!r} exactly once")
            (self.root / name).write_bytes(content.replace(old.encode(), new.encode()))
        if change.run:
            self.must(change.run)

    def diff_of(self, change: Change) -> str:
        self.change(change)
        return self.must("git add -A && git diff --cached -M && git reset -q --hard")

    @contextmanager
    def patched(self, diff: str) -> Iterator[None]:
        (self.scratch / "applied.diff").write_bytes(diff.encode())
        self.must('git apply "$SCRATCH/applied.diff"')
        try:
            yield
        finally:
            self.must('git apply -R "$SCRATCH/applied.diff"')

    @contextmanager
    def serving(self) -> Iterator[None]:
        if not self.build.server:
            yield
            return
        with self._started(f'exec >"$SCRATCH/server.log" 2>&1; {self.build.server}') as server:
            deadline = time.monotonic() + SERVER_START_S
            while not _listens(self.port):
                if server.poll() is not None or time.monotonic() > deadline:
                    raise BuildError(f"the server did not start: see {self.scratch}/server.log")
                time.sleep(0.1)
            yield

    def run(self, command: str) -> subprocess.CompletedProcess[str]:
        with self._started(command) as process:
            out, err = process.communicate(timeout=TIMEOUT_S)
        return subprocess.CompletedProcess(command, process.returncode, out.decode(), err.decode())

    def test(self, command: str) -> tuple[bool, str]:
        """Runs a test command plainly, and returns whether it passed and what it printed."""
        # Python would take stale bytecode for an edit of the same size within the same second.
        done = self.run(f"export PYTHONDONTWRITEBYTECODE=1; exec 2>&1; {command}")
        return done.returncode == 0, done.stdout

    def must(self, command: str) -> str:
        done = self.run(f"set -e; {command}")
        if done.returncode:
            raise BuildError(f"`{command}` failed: {(done.stdout + done.stderr)[-500:]}")
        return done.stdout

    @contextmanager
    def _started(self, command: str) -> Iterator[subprocess.Popen[bytes]]:
        process = subprocess.Popen(
            ["bash", "-c", command],
            cwd=self.root,
            env=self.variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
        with process, ExitStack() as cleanup:
            cleanup.callback(_end_group, process.pid)
            yield process

    def _prepare_shell(self) -> None:
        build, variables = self.build, self.variables
        if build.pip:
            venv = installs.virtual_environment(self.cache, build.pip)
            variables |= {"VIRTUAL_ENV": str(venv), "PATH": f"{venv}/bin:{variables['PATH']}"}
        if build.home:
            self._write(self.scratch / "home", build.home)
            variables["HOME"] = str(self.scratch / "home")
        if build.age_days:
            made = f"{int(time.time()) - build.age_days * DAY_S} +0000"
            variables |= {"GIT_AUTHOR_DATE": made, "GIT_COMMITTER_DATE": made}
        for name, value in build.variables.items():
            variables[name] = Template(value).safe_substitute(variables)

    def _commit(self, commit: Commit) -> None:
        if commit == Commit(subject=commit.subject):
            self.change(Change(append={"README.md": f"{commit.subject}\n"}))
        self.change(commit)
        (self.scratch / "subject").write_text(commit.subject, encoding="utf-8")
        head = self.must('git add -A; git commit -q -F "$SCRATCH/subject"; git rev-parse HEAD')
        self.commits[head.strip()] = commit.subject

    def _write(self, folder: Path, files: dict[str, str]) -> None:
        for name, text in files.items():
            path = folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(text.replace("@PORT@", str(self.port)).encode())
            if text.startswith("#!"):
                path.chmod(0o755)


def _end_group(leader: int) -> None:
    with suppress(ProcessLookupError):
        os.killpg(leader, signal.SIGTERM)


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def _listens(port: int) -> bool:
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0
