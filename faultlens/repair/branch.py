"""Makes a commit of a verified patch, and on request a branch of that."""

import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from faultlens.cases.models import UNCOMMITTED, Case
from faultlens.cases.verification import Verification
from faultlens.core.errors import FaultlensError
from faultlens.core.git.command import Git
from faultlens.core.git.repository import Repository, path_list
from faultlens.core.home import Home
from faultlens.core.scratch import Scratch
from faultlens.core.text import count, short, some

_WIDTH = 72
_IDENTITIES = ("GIT_AUTHOR_IDENT", "GIT_COMMITTER_IDENT")


def branch_name(case: Case) -> str:
    return f"faultlens/{case.id[:8]}"


@dataclass(frozen=True)
class Chosen:
    """A diff of a case, with what its commit says."""

    diff: str
    summary: str
    subject: str
    paragraphs: list[str | None]
    # None for a suggestion.
    verification: Verification | None = None


def chosen_patch(case: Case, suggestion: int | None = None, *, together: bool = False) -> Chosen:
    """The verified patch. A suggestion is given only to whoever names it."""
    if suggestion and together:
        raise FaultlensError("--together holds verified patches, and cannot go with --suggestion")
    if suggestion:
        return _suggested(case, suggestion)
    if together:
        return _combined(case)
    if not case.verified or not case.verified.patch.diff:
        hint = "; `--suggestion 1` names its first suggestion" * bool(case.all_suggestions)
        raise FaultlensError(f"case {case.id} has no verified patch in the store{hint}")
    patch = case.verified.patch
    paragraphs = [
        f"{patch.summary.removesuffix('.')} (source: {patch.source}).",
        patch.caveat,
        patch.rationale and f"Its author's reasoning, which was not measured: {patch.rationale}",
        *_failure(case),
    ]
    subject = f"Fix {some(case.tests, 1)}"
    return Chosen(patch.diff, patch.summary, subject, paragraphs, case.verified.verification)


def _suggested(case: Case, number: int) -> Chosen:
    if number > len(known := case.all_suggestions):
        raise FaultlensError(f"case {case.id} has {count(len(known), 'suggestion')}")
    it = known[number - 1]
    if not it.diff:
        raise FaultlensError(f"suggestion {number} has no diff; run `{it.command}` yourself")
    verb = "Update" if it.kind == "update_tests" else "Fix"
    paragraphs = [f"{it.summary}.", it.caveat, *_failure(case)]
    return Chosen(it.diff, it.summary, f"{verb} {some(case.tests, 1)}", paragraphs)


def _combined(case: Case) -> Chosen:
    if not (it := case.together):
        raise FaultlensError(f"case {case.id} has no patch that was verified with another case's")
    if not it.verification.passed:
        raise FaultlensError(it.summary)
    paragraphs: list[str | None] = [f"{it.summary}.", f"The cases are {', '.join(it.cases)}."]
    subject = f"Fix {count(len(it.cases), 'failure')} of the tests"
    return Chosen(it.diff, it.summary, subject, paragraphs, it.verification)


def _failure(case: Case) -> Iterator[str]:
    if case.failures:
        yield f"It failed with {case.failures[0].headline[:240]}"
    if (culprit := case.culprit) and culprit.commit != UNCOMMITTED:
        yield f'The failure began with {short(culprit.commit)} ("{culprit.subject}").'


def commit_patch(
    home: Home,
    repository: Repository,
    case: Case,
    chosen: Chosen | None = None,
    *,
    as_user: bool = False,
    with_uncommitted: bool = False,
) -> str:
    """A commit of the very files that were verified. `repository.git` can read and push it.

    Its objects go to the store, so the repository is not written to. Unless it is made `as_user`,
    the same case always gives the same commit.
    """
    chosen = chosen or chosen_patch(case)
    parent = _parent(repository, case, with_uncommitted)
    git = repository.git.using(
        GIT_OBJECT_DIRECTORY=str(home.snapshots),
        GIT_ALTERNATE_OBJECT_DIRECTORIES=path_list(repository.git_path("objects")),
    )
    with Scratch() as scratch:
        staging = git.using(GIT_INDEX_FILE=str(Path(scratch, "index")))
        staging.run("read-tree", parent)
        diff = chosen.diff.encode()
        staging.run("apply", "--cached", "--whitespace=nowarn", stdin=diff)
        tree = staging.text("write-tree", "--missing-ok")
    if not as_user or any(git.attempt("var", who).returncode for who in _IDENTITIES):
        git = git.committing_as("Faultlens", git.describe(parent).commit_time)
    message = commit_message(case, chosen).encode()
    return git.text("commit-tree", "--no-gpg-sign", "-p", parent, tree, stdin=message)


def commit_message(case: Case, chosen: Chosen) -> str:
    ending = [f"Suggested in Faultlens case {case.id}."]
    if chosen.verification:
        ending = [f"Verified in Faultlens case {case.id}:"] + [
            _filled(f"- {gate.name}, {gate.status.replace('_', ' ')}: {gate.detail}", "  ")
            for gate in chosen.verification.gates
        ]
    parts = [
        _filled(chosen.subject, width=1000),
        *(_filled(paragraph) for paragraph in chosen.paragraphs if paragraph),
        "\n".join(ending),
    ]
    return "\n\n".join(parts) + "\n"


def add_branch(repository: Repository, commit: str, name: str) -> None:
    """Adds objects and one new reference. The working tree, the index and HEAD stay as they are."""
    # Without the store's objects in sight, since the branch must outlive the store.
    own, reference = Git(repository.root), f"refs/heads/{name}"
    if own.attempt("check-ref-format", "--branch", name).stdout.strip() != name.encode():
        raise FaultlensError(f"{name!r} is not a name that git allows for a branch")
    is_head = own.attempt("symbolic-ref", "--quiet", "HEAD").stdout.strip() == reference.encode()
    if is_head or own.attempt("show-ref", "--verify", "--quiet", reference).returncode == 0:
        raise FaultlensError(f"the branch {name} exists already; name another with --branch")
    # A build's commit may be in the store alone, with any number of its ancestors.
    known = own.text("rev-list", "--no-walk", "--all").split()
    wanted = "\n^".join([commit, *known]).encode() + b"\n"
    pack = repository.git.run("pack-objects", "--revs", "--stdout", "--quiet", stdin=wanted)
    own.run("unpack-objects", "-q", stdin=pack)
    # The empty old value makes git refuse if the branch has appeared in the meantime.
    own.run("update-ref", "--no-deref", "-m", "faultlens apply", reference, commit, "")


def _parent(repository: Repository, case: Case, with_uncommitted: bool) -> str:
    tested = repository.resolve(case.subject.commit)
    if not case.subject.uncommitted:
        return tested
    # The work may have been committed since, just as it was.
    tree = repository.git.text("rev-parse", f"{tested}^{{tree}}")
    later = repository.git.text("log", "--format=%T %H", f"{tested}^..HEAD", "--").splitlines()
    if same := [line.split()[1] for line in later if line.startswith(tree)]:
        return same[0]
    if not with_uncommitted:
        raise FaultlensError(
            f"case {case.id} is of uncommitted work, which a branch would have to hold too. Fix "
            f"the working tree with `faultlens show {case.id[:8]} --format patch | git apply`, or "
            f"have that work committed on the branch: `faultlens apply {case.id[:8]} --uncommitted`"
        )
    return tested


def _filled(text: str, indent: str = "", width: int = _WIDTH) -> str:
    printable = "".join(c if c.isprintable() else " " for c in text)
    return textwrap.fill(
        " ".join(printable.split()),
        width,
        subsequent_indent=indent,
        break_long_words=False,
        break_on_hyphens=False,
    )
