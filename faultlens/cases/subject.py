"""Settles what an investigation is of: which commit, from which folder, with which command."""

from collections.abc import Callable, Sequence
from pathlib import Path

from faultlens.cases.context import Context
from faultlens.cases.models import Subject, Until
from faultlens.core.errors import FaultlensError
from faultlens.core.git.repository import Repository, Tree
from faultlens.core.text import short
from faultlens.execution.plans.files import redacted
from faultlens.execution.runners.languages import is_project_top
from faultlens.execution.runners.monorepo import languages_side_by_side, suite_folders
from faultlens.execution.runners.node.manifest import PackageJson
from faultlens.execution.snapshot import snapshot
from faultlens.ingest.bundle.reading import bundled_commit


def subject_of_checkout(
    ctx: Context,
    folder: Path,
    *,
    commit: str | None,
    good: str | None,
    until: Until,
    evidence: Sequence[Path],
    warn: Callable[[str], object] | None = None,
) -> Subject:
    tell = warn or ctx.progress.found
    repository = ctx.registry.at(folder)
    commit = commit or bundled_commit(evidence, repository)
    plan = ctx.plan and redacted(ctx.plan, ctx.store.redactor)
    tested = (
        repository.resolve(commit)
        if commit
        else snapshot(
            repository,
            ctx.store.home,
            evidence,
            lambda text: tell(ctx.store.redactor.text(text)),
        )
    )
    return Subject(
        repo=repository.name,
        commit=tested,
        uncommitted=not commit and tested != repository.resolve("HEAD"),
        folder=(plan and plan.folder) or _project_folder(repository, folder),
        command=ctx.command(repository.name),
        plan=plan,
        plan_is_redacted=plan != ctx.plan,
        good=good and _good_ancestor(repository, good, tested),
        until=until,
    )


def by_suite(ctx: Context, subject: Subject, warn: Callable[[str], object]) -> list[Subject]:
    """One subject for each package of a monorepo that has tests of its own to run."""
    tests, repository = ctx.settings.tests, ctx.repository(subject)
    # What the user has said about running the tests holds for the folder that they are in.
    if subject.command or subject.plan or tests.setup or tests.python:
        return [subject]
    tree = repository.tree(subject.commit)
    folders = suite_folders(tree, subject.folder)
    ready = [f for f in folders if f == subject.folder or _is_installed(repository, tree, f)]
    for folder in folders if ready else ():
        if folder not in ready:
            warn(f"the tests in {folder} were not run, since its packages are not installed")
    subjects = []
    for folder in ready or folders:
        languages = languages_side_by_side(tree, folder)
        if languages and not _is_installed(repository, tree, folder):
            warn(f"the Node tests in {folder} were not run, since their packages are not installed")
            languages.remove("node")
        for language in languages or (None,):
            subjects.append(subject.model_copy(update={"folder": folder, "language": language}))
    return subjects


def subject_of_run(ctx: Context, run_id: str) -> Subject:
    """For the service. Nothing that decides what is run comes from the evidence."""
    runs = ctx.store.warehouse.rows("run", run_id=run_id)
    if not runs or not runs[0]["repo"]:
        raise FaultlensError(f"the store has no run {run_id!r} of a known repository")
    return subject_of_commit(ctx, runs[0]["repo"], runs[0]["commit_sha"])


def subject_of_commit(ctx: Context, repo: str, commit: str) -> Subject:
    repository = ctx.registry.named(repo)
    entry = ctx.registry.all().get(repository.name)
    return Subject(
        repo=repository.name,
        commit=commit,
        folder=_project_folder(repository, entry.path if entry else repository.root),
        command=ctx.command(repository.name),
        unattended=True,
    )


def _project_folder(repository: Repository, start: Path) -> str:
    """The nearest folder at or above `start` that is a project's top."""
    start = start.resolve()
    for folder in (start, *start.parents):
        inside = folder.is_relative_to(repository.root)
        if inside and is_project_top(folder):
            return folder.relative_to(repository.root).as_posix()
    return "."


def _is_installed(repository: Repository, tree: Tree, folder: str) -> bool:
    """Those who work on one side of a project often never install the other's Node packages."""
    places = (repository.root / place for place in (Path(folder), *Path(folder).parents))
    return not PackageJson.of(tree, folder).dependencies or any(
        (place / name).exists() for place in places for name in ("node_modules", ".pnp.cjs")
    )


def _good_ancestor(repository: Repository, good: str, tested: str) -> str:
    """`--good main` means where this branch left main, even if main has moved on."""
    base = (
        repository.git.attempt("merge-base", repository.resolve(good), tested)
        .stdout.decode()
        .strip()
    )
    if not base or base == tested:
        raise FaultlensError(
            f"--good {good}: that does not come before the tested commit, {short(tested)}"
        )
    return base
