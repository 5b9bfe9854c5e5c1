"""The choice of a test runner for a project."""

import posixpath
from collections.abc import Callable, Collection
from functools import partial
from pathlib import PurePosixPath

from faultlens.core.errors import CannotRunError
from faultlens.core.git.repository import Tree
from faultlens.core.source.makefile import Makefile
from faultlens.core.source.roles import is_test_path
from faultlens.execution.runners.checked import TestsOrChecks, names_a_checker
from faultlens.execution.runners.command import CommandRunner
from faultlens.execution.runners.fallback import FirstThatFits
from faultlens.execution.runners.languages import LANGUAGES, NODE, Language
from faultlens.execution.runners.node import manifest as node
from faultlens.execution.runners.node.runner import NodeRunner
from faultlens.execution.runners.protocol import Runner
from faultlens.execution.runners.recipes import spelled_out
from faultlens.execution.workspace import Workspace
from faultlens.store.redaction.redactor import Redactor


def choose_runner(
    workspace: Workspace, redactor: Redactor, failing: Collection[str] = ()
) -> Runner:
    """The runner for a project.

    `failing` holds files that the evidence names. They decide in a mixed repository.
    """
    project, present = workspace.project, _present(workspace, failing)
    tree = workspace.clone.tree(project.commit)
    manifest = node.PackageJson.of(tree, project.folder)
    watchers: list[Callable[[], Runner | None]]
    if command := project.command:
        named = [language for language in LANGUAGES if language.is_named_in(command)]
        if runner := _first_runner(named, workspace, redactor):
            return _with_checks(runner, workspace, redactor)
        script = manifest.spelled_out(spelled_out(tree, project.folder, command))
        seeing = [language for language in present if language.sees_through_scripts]
        seeing = [language for language in seeing if language.is_named_in(script)] or seeing
        watchers = [partial(language.runner, workspace, redactor) for language in seeing]
    elif present[:1] == [NODE] and manifest.has_test_script:
        command = manifest.test_command(node.package_manager(tree, project.folder))
        watchers = [partial(NodeRunner, workspace, redactor)]
    elif command := _make_command(tree, project.folder, present):
        is_nodes = NODE.is_named_in(spelled_out(tree, project.folder, command))
        watchers = [partial(NodeRunner, workspace, redactor, command)] if is_nodes else []
    elif runner := _first_runner(present, workspace, redactor):
        return runner
    elif command := _make_command(tree, project.folder, []):
        watchers = []
    else:
        raise CannotRunError(
            "this is not a Python, Node, Go, Maven, Gradle, Cargo or CTest project; "
            "say how its tests are run with --test-command"
        )
    last = partial(CommandRunner, workspace, redactor, command)
    runner = FirstThatFits(workspace.clone.version(project.commit), [*watchers, last])
    return _with_checks(runner, workspace, redactor) if watchers else runner


def _with_checks(runner: Runner, workspace: Workspace, redactor: Redactor) -> Runner:
    project, tree = workspace.project, workspace.clone.tree(workspace.project.commit)
    script = spelled_out(tree, project.folder, runner.command)
    if not names_a_checker(node.PackageJson.of(tree, project.folder).spelled_out(script)):
        return runner
    whole = partial(CommandRunner, workspace, redactor, runner.command)
    return TestsOrChecks(workspace.clone.version(project.commit), runner, whole)


def _make_command(tree: Tree, folder: str, present: list[Language]) -> str | None:
    """The Makefile's test target, where no language's conventions would find the tests."""
    target, start = Makefile.of(tree, folder).test_target, PurePosixPath(folder)
    for language in (language for language in present[:1] if language is not NODE):
        has_project = any(str(start / name) in tree for name in language.project_files)
        tests = (path for path in map(PurePosixPath, tree.entries) if path.match("test*.py"))
        is_pythons = ".py" in language.suffixes and any(p.is_relative_to(start) for p in tests)
        if has_project or is_pythons:
            return None
    return target and f"make {target}"


def _first_runner(
    languages: list[Language], workspace: Workspace, redactor: Redactor
) -> Runner | None:
    return next(
        filter(None, (language.runner(workspace, redactor) for language in languages)), None
    )


def _present(workspace: Workspace, failing: Collection[str]) -> list[Language]:
    """The languages of the project's folder, the likeliest first."""
    folder = PurePosixPath(workspace.project.folder)
    entries = workspace.clone.tree(workspace.project.commit).entries
    files = [path for path in entries if PurePosixPath(path).is_relative_to(folder)]

    def likelihood(language: Language) -> tuple[int, ...]:
        sources = [path for path in files if path.endswith(language.suffixes)]
        tests = sum(map(is_test_path, sources))
        return (
            sum(path.endswith(language.suffixes) for path in failing),
            bool(tests) and any(str(folder / name) in entries for name in language.project_files),
            tests,
            len(sources),
            sum(posixpath.basename(path) in language.project_files for path in files),
        )

    likelihoods = {language: likelihood(language) for language in LANGUAGES}
    present = [language for language in LANGUAGES if any(likelihoods[language])]
    present = [each for each in present if workspace.project.language in (None, each.ecosystem)]
    return sorted(present, key=likelihoods.__getitem__, reverse=True)
