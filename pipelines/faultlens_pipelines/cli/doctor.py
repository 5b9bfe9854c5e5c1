"""Checks what an investigation needs, and says how to fix what is missing."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from faultlens.cases.context import Context
from faultlens.cases.subject import subject_of_checkout
from faultlens.cases.withheld import listed, remedy
from faultlens.core.errors import CannotRunError, FaultlensError
from faultlens.core.git.command import Git
from faultlens.core.git.repository import Repository
from faultlens.core.home import Home
from faultlens.core.settings import Isolation, Settings
from faultlens.core.text import some
from faultlens.execution.plans.judgement import headline
from faultlens.execution.sandboxes import choose_sandbox
from faultlens.execution.sandboxes.container import Container, check_engine
from faultlens.repair.llm.readiness import check_ready
from faultlens.reproduce.trial import Trial, try_one_test

_OLDEST_GIT = (2, 31)
Status = Literal["ok", "warning", "problem"]


@dataclass(frozen=True)
class Diagnosis:
    name: str
    status: Status
    detail: str


def examine(
    home: Home, folder: Path, command: str | None, allow: Sequence[str] = ()
) -> Iterator[Diagnosis]:
    """Stops at the first problem that would hide whatever comes after it."""
    step = "git"
    try:
        yield _git()
        try:
            root = Repository.find_root(folder)
        except FaultlensError as error:
            root, absent = None, str(error)
        step = "store"
        with Context(home, checkout=root, command=command, allow=allow) as ctx:
            ctx.store.warehouse.refresh()
            yield Diagnosis("store", "ok", str(home.root))
            step = "sandbox"
            yield _sandbox(ctx.settings.sandbox)
            if ctx.settings.model.name:
                yield _model(ctx.settings)
            if root is None:
                yield Diagnosis("repository", "warning", absent)
                return
            step = "repository"
            subject = subject_of_checkout(
                ctx, folder, commit=None, good=None, until="verify", evidence=()
            )
            if ctx.repository(subject).boundary:
                yield Diagnosis(
                    step, "warning", "a shallow clone limits bisection; run `git fetch --unshallow`"
                )
            else:
                yield Diagnosis(step, "ok", str(root))
            step = "tests"
            yield from _tests(try_one_test(ctx, subject))
    except FaultlensError as error:
        yield Diagnosis(step, "problem", str(error))


def _tests(trial: Trial) -> Iterator[Diagnosis]:
    executor, result = trial.executor, trial.result
    if inherited := list(executor.inherited):
        stand_ins = ", with stand-ins for secrets" * bool(trial.secrets)
        yield Diagnosis("shell", "ok", f"the tests inherit {some(inherited, 12)}{stand_ins}")
    if allowed := [grant.option for grant in executor.workspace.project.allowed]:
        yield Diagnosis("grants", "ok", some(allowed, 12))
    if trial.lacks:
        lacks = f"the tests ask for {listed(trial.lacks)}; {remedy(trial.lacks)}"
        yield Diagnosis("grants", "problem", lacks)
    yield Diagnosis("tests", "ok", executor.check())
    yield from (Diagnosis("tests", "warning", note) for note in executor.runner.notes)
    if not result:
        yield Diagnosis("one test", "warning", trial.error or "the command finds no test")
    elif result.stack and (missing := executor.missing_dependency(result.stack)):
        yield Diagnosis("one test", "problem", f"{result.test} cannot run here: {missing}")
    else:
        error = f" with {headline(result.stack)}" if result.failed and result.stack else ""
        status: Status = "ok" if result.outcome == "passed" else "warning"
        yield Diagnosis("one test", status, f"{result.test} {result.outcome}{error}")


def _git() -> Diagnosis:
    version = Git(Path("/")).text("version")
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < _OLDEST_GIT:
        return Diagnosis(
            "git", "problem", "{}; install {}.{} or later".format(version, *_OLDEST_GIT)
        )
    return Diagnosis("git", "ok", version)


def _model(settings: Settings) -> Diagnosis:
    try:
        check_ready(settings)
    except CannotRunError as error:
        return Diagnosis("model", "warning", f"{settings.model.name} will not be asked: {error}")
    return Diagnosis("model", "ok", f"{settings.model.name}; nothing was sent to it")


def _sandbox(settings: Isolation) -> Diagnosis:
    try:
        sandbox = choose_sandbox(settings.kind, unattended=True)
    except CannotRunError as error:
        if settings.kind != "auto":
            raise
        detail = str(error).partition(". To run")[0]
        return Diagnosis(
            "sandbox",
            "warning",
            f"{detail}. Until then the command line runs tests unisolated, and the "
            "service runs none",
        )
    if not sandbox.isolates:
        return Diagnosis(
            "sandbox", "warning", "turned off in faultlens.toml: tests run with your own rights"
        )
    if isinstance(sandbox, Container):
        check_engine(sandbox.name, settings.image, settings.runtime)
        return Diagnosis("sandbox", "ok", f"{sandbox.name} with {settings.image}")
    return Diagnosis("sandbox", "ok", sandbox.name)
