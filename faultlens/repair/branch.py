"""Makes a commit of a verified patch, and on request a branch of that."""

import textwrap
from pathlib import Path

from faultlens.cases.models import UNCOMMITTED, Case
from faultlens.cases.verification import Attempt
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


def chosen_patch(case: Case, suggestion: int | None = None) -> Attempt:
    """The verified patch. A suggestion is given only to whoever names it."""
    if suggestion:
        if suggestion > len(case.suggestions):
            raise FaultlensError(f"case {case.id} has {count(len(case.suggestions), 'suggestion')}")
        return case.suggestions[suggestion - 1]
    if not case.verified or not case.verified.patch.diff:
        hint = "; `--suggestion 1` names an unproven edit" * bool(case.suggestions)
        raise FaultlensError(f"case {case.id} has no verified patch in the store{hint}")
    return case.verified


def commit_patch(
    home: Home,
    repository: Repository,
    case: Case,
    attempt: Attempt | None = None,
    *,
    as_user: bool = False,
    with_uncommitted: bool = False,
) -> str:
    """A commit of the very files that were verified. `repository.git` can read and push it.

    Its objects go to the store, so the repository is not written to. Unless it is made `as_user`,
    the same case always gives the same commit.
    """
    attempt = attempt or chosen_patch(case)
    parent = _parent(repository, case, with_uncommitted)
    git = repository.git.using(
        GIT_OBJECT_DIRECTORY=str(home.snapshots),
        GIT_ALTERNATE_OBJECT_DIRECTORIES=path_list(repository.git_path("objects")),
    )
    with Scratch() as scratch:
        staging = git.using(GIT_INDEX_FILE=str(Path(scratch, "index")))
        staging.run("read-tree", parent)
        diff = attempt.patch.diff.encode()
        staging.run("apply", "--cached", "--whitespace=nowarn", stdin=diff)
        tree = staging.text("write-tree", "--missing-ok")
    if not as_user or any(git.attempt("var", who).returncode for who in _IDENTITIES):
        git = git.committing_as("Faultlens", git.describe(parent).commit_time)
    message = commit_message(case, attempt).encode()
    return git.text("commit-tree", "--no-gpg-sign", "-p", parent, tree, stdin=message)


def commit_message(case: Case, attempt: Attempt) -> str:
    patch, culprit = attempt.patch, case.culprit
    paragraphs = [
        f"{patch.summary.removesuffix('.')} (source: {patch.source}).",
        patch.caveat,
        patch.rationale and f"Its author's reasoning, which was not measured: {patch.rationale}",
        case.failures and f"It failed with {case.failures[0].headline[:240]}",
        culprit
        and culprit.commit != UNCOMMITTED
        and f'The failure began with {short(culprit.commit)} ("{culprit.subject}").',
    ]
    gates = (
        _filled(f"- {gate.name}, {gate.status.replace('_', ' ')}: {gate.detail}", "  ")
        for gate in attempt.verification.gates
    )
    parts = [
        _filled(f"Fix {some(case.tests, 1)}", width=1000),
        *(_filled(paragraph) for paragraph in paragraphs if paragraph),
        "\n".join(
            [
                f"{'Suggested' if patch.is_guess else 'Verified'} in Faultlens case {case.id}:",
                *gates,
            ]
        ),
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
    known = next(c for c in repository.ancestors(commit, 3)[1:] if _has(own, c))
    wanted = f"{commit}\n^{known}\n".encode()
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


def _has(git: Git, commit: str) -> bool:
    lookup = git.using(GIT_NO_LAZY_FETCH="1", GIT_ALLOW_PROTOCOL="")
    return lookup.attempt("cat-file", "-e", commit).returncode == 0


def _filled(text: str, indent: str = "", width: int = _WIDTH) -> str:
    printable = "".join(c if c.isprintable() else " " for c in text)
    return textwrap.fill(
        " ".join(printable.split()),
        width,
        subsequent_indent=indent,
        break_long_words=False,
        break_on_hyphens=False,
    )
