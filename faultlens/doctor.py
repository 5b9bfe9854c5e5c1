"""Checks what an investigation needs, and says how to mend what is missing."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from faultlens.errors import CannotRunError, FaultlensError
from faultlens.execution.sandboxes import choose_sandbox
from faultlens.execution.sandboxes.container import Container, check_engine
from faultlens.git.command import Git
from faultlens.git.repository import Repository
from faultlens.home import Home
from faultlens.model.readiness import check_ready
from faultlens.settings import Isolation, Settings
from faultlens.subjects import subject_of_checkout
from faultlens.workbench import Workbench

_OLDEST_GIT = (2, 31)


@dataclass(frozen=True)
class Finding:
    name: str
    status: Literal["ok", "warning", "problem"]
    detail: str


def examine(home: Home, folder: Path, command: str | None) -> Iterator[Finding]:
    """Stops at the first problem that would hide whatever comes after it."""
    step = "git"
    try:
        yield _git()
        try:
            root = Repository.find_root(folder)
        except FaultlensError as error:
            root, absent = None, str(error)
        step = "store"
        with Workbench(home, checkout=root, command=command) as workbench:
            workbench.store.warehouse.refresh()
            yield Finding("store", "ok", str(home.root))
            step = "sandbox"
            yield _sandbox(workbench.settings.sandbox)
            if workbench.settings.model.name:
                yield _model(workbench.settings)
            if root is None:
                yield Finding("repository", "warning", absent)
                return
            step = "repository"
            subject = subject_of_checkout(
                workbench, folder, commit=None, good=None, until="verify", evidence=()
            )
            if workbench.repository(subject).boundary:
                yield Finding(
                    step, "warning", "a shallow clone limits bisection; run `git fetch --unshallow`"
                )
            else:
                yield Finding(step, "ok", str(root))
            step = "tests"
            bench = workbench.bench(subject, {})
            yield Finding(step, "ok", bench.check())
            yield from (Finding(step, "warning", note) for note in bench.runner.notes)
    except FaultlensError as error:
        yield Finding(step, "problem", str(error))


def _git() -> Finding:
    version = Git(Path("/")).text("version")
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < _OLDEST_GIT:
        return Finding("git", "problem", "{}; install {}.{} or later".format(version, *_OLDEST_GIT))
    return Finding("git", "ok", version)


def _model(settings: Settings) -> Finding:
    try:
        check_ready(settings)
    except CannotRunError as error:
        return Finding("model", "warning", f"{settings.model.name} will not be asked: {error}")
    return Finding("model", "ok", f"{settings.model.name}; nothing was sent to it")


def _sandbox(settings: Isolation) -> Finding:
    try:
        sandbox = choose_sandbox(settings.kind, unattended=True)
    except CannotRunError as error:
        if settings.kind != "auto":
            raise
        detail = str(error).partition(". To run")[0]
        return Finding(
            "sandbox",
            "warning",
            f"{detail}. Until then the command line runs tests unisolated, and the "
            "service runs none",
        )
    if not sandbox.isolates:
        return Finding(
            "sandbox", "warning", "turned off in faultlens.toml: tests run with your own rights"
        )
    if isinstance(sandbox, Container):
        check_engine(sandbox.name, settings.image, settings.runtime)
        return Finding("sandbox", "ok", f"{sandbox.name} with {settings.image}")
    return Finding("sandbox", "ok", sandbox.name)
