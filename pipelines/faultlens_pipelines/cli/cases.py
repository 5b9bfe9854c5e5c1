"""Commands on cases that are in the store."""

import shlex
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from faultlens.core.errors import FaultlensError, InputError
from faultlens_pipelines.cli.options import Allow, AsJson, CaseId, Command, open_store
from faultlens_pipelines.cli.plan import PlanFile
from faultlens_pipelines.cli.terminal import err, out, plain, print_json, print_table, warn

app = typer.Typer()

_EXIT_STATUS = {"verified": 0, "rejected": 1, "undecided": 3}

Suggestion = Annotated[
    int | None,
    typer.Option(metavar="N", min=1, help="The Nth suggestion, in place of the verified patch."),
]
Together = Annotated[
    bool, typer.Option("--together", help="The patches of all the run's cases, as one.")
]


class Format(StrEnum):
    TEXT = "text"
    MARKDOWN = "markdown"
    PATCH = "patch"
    TEST = "test"


@app.command()
def verify(
    case_id: CaseId,
    patch: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="A diff for `git apply`; - reads standard input.",
            show_default="the working tree's changes since the case's commit",
        ),
    ] = None,
    tests_may_change: Annotated[
        bool,
        typer.Option("--tests-may-change", help="Let it change what tests expect, and list that."),
    ] = False,
    test_command: Command = None,
    allow: Allow = None,
    plan: PlanFile = None,
    generated: Annotated[
        bool, typer.Option("--generated", help="A program wrote it, so no limit merely advises.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Put a patch through the gates. Exit status: 0 verified, 1 rejected, 3 cannot tell."""
    from faultlens.cases.report.as_json import verification_json
    from faultlens.cases.report.pages import write_report
    from faultlens.repair.attempts import submit_patch
    from faultlens.repair.working_tree import working_tree_changes
    from faultlens_pipelines.cli.stored_case import stored_case
    from faultlens_pipelines.cli.summaries import print_gates

    if generated and tests_may_change:
        raise typer.BadParameter(
            "only a person may change what tests expect, so it cannot go with --generated",
            param_hint="--tests-may-change",
        )
    diff = _read_patch(patch) if patch else None
    with stored_case(case_id, test_command, plan, allow) as (ctx, case):
        name = (
            "the working tree"
            if not patch
            else "standard input"
            if str(patch) == "-"
            else patch.name
        )
        diff = diff or working_tree_changes(ctx, case, warn)
        source = "agent" if generated else "user"
        case = submit_patch(ctx, case, diff, name, source, tests_may_change=tests_may_change)
        write_report(ctx, case)
    verification = case.attempts[-1].verification
    if as_json:
        print_json(verification_json(verification))
    else:
        out.print()
        print_gates(verification)
    raise typer.Exit(_EXIT_STATUS[verification.outcome])


@app.command()
def apply(
    case_id: CaseId,
    branch: Annotated[
        str | None, typer.Option(metavar="NAME", help="Its name.", show_default="faultlens/CASE")
    ] = None,
    uncommitted: Annotated[
        bool, typer.Option("--uncommitted", help="Commit the uncommitted work of the case too.")
    ] = False,
    suggestion: Suggestion = None,
    together: Together = False,
) -> None:
    """Put the patch that was last verified on a new branch. The working tree and HEAD stay."""
    from faultlens.cases.store import CaseStore
    from faultlens.core.text import short
    from faultlens.repair.branch import add_branch, branch_name, chosen_patch, commit_patch
    from faultlens.store.registry import Registry

    store = open_store()
    case, registry = CaseStore(store).load(case_id), Registry(store.home)
    if (entry := registry.all().get(case.subject.repo)) and entry.mirrored:
        raise FaultlensError(
            f"{case.subject.repo} is a mirror in the store; in a checkout of your own, run "
            f"`faultlens show {case.id[:8]} --format patch | git apply`"
        )
    repository, name = registry.named(case.subject.repo), branch or branch_name(case)
    chosen = chosen_patch(case, suggestion, together=together)
    commit = commit_patch(
        store.home, repository, case, chosen, as_user=True, with_uncommitted=uncommitted
    )
    add_branch(repository, commit, name)
    out.print(plain(f"Added the branch {name} at {short(commit)}."), soft_wrap=True)
    kind = "Suggestion, not verified" if suggestion else "Patch"
    out.print(plain(f"{kind}: {chosen.summary}."), soft_wrap=True)
    out.print(plain(f"Next: git switch {shlex.quote(name)}"), soft_wrap=True)


@app.command()
def cases(as_json: AsJson = False) -> None:
    """List the cases, newest first."""
    from faultlens.cases.report.as_json import case_json
    from faultlens.cases.report.summary import summarize
    from faultlens.cases.store import CaseStore
    from faultlens.core.text import short

    files = CaseStore(open_store())
    listed = files.listed()
    if as_json:
        print_json({"cases": [case_json(c, files.report_path(c)) for c in listed], "warnings": []})
    elif listed:
        rows = (
            (
                c.id,
                c.verdict,
                Path(c.subject.repo).name,
                short(c.subject.public(c.subject.commit)),
                summarize(c).what_failed,
            )
            for c in listed
        )
        print_table(("case", "verdict", "repository", "commit", "failing"), rows)
    else:
        err.print("There are no cases yet. `faultlens investigate` or `faultlens demo` opens one.")


@app.command()
def show(
    case_id: CaseId,
    format_: Annotated[
        Format,
        typer.Option(
            "--format", help="`patch` is the verified diff; `test` adds the written test."
        ),
    ] = Format.TEXT,
    suggestion: Suggestion = None,
    together: Together = False,
    as_json: AsJson = False,
) -> None:
    """Show one case."""
    from faultlens.cases.report.as_json import case_json
    from faultlens.cases.store import CaseStore
    from faultlens_pipelines.cli.summaries import print_case

    files = CaseStore(open_store())
    case = files.load(case_id)
    if as_json:
        print_json(case_json(case, files.report_path(case)))
    elif format_ == Format.MARKDOWN:
        from faultlens.cases.report.markdown import markdown

        sys.stdout.write(markdown(case))
    elif format_ == Format.PATCH or suggestion or together:
        from faultlens.repair.branch import chosen_patch

        sys.stdout.buffer.write(chosen_patch(case, suggestion, together=together).diff.encode())
    elif format_ == Format.TEST:
        test = (case.minimal and case.minimal.test) or (case.drafting and case.drafting.draft)
        if not test or not test.diff:
            raise FaultlensError(f"no test was written for case {case.id}")
        sys.stdout.buffer.write(test.diff.encode())
    else:
        print_case(case, files.report_path(case))


def _read_patch(file: Path) -> bytes:
    try:
        diff = sys.stdin.buffer.read() if str(file) == "-" else file.read_bytes()
    except OSError as error:
        raise InputError(file, error.strerror or str(error)) from None
    if diff.startswith((b"\xff\xfe", b"\xfe\xff")):
        raise InputError(file, "it is UTF-16, which git cannot apply; use `git diff --output=FILE`")
    diff = diff.removeprefix(b"\xef\xbb\xbf")
    if not any(line.startswith((b"--- ", b"diff --git ")) for line in diff.splitlines()):
        raise InputError(file, "this is not a unified diff; make one with `git diff`")
    # Editors and chat windows drop the last line end, without which git calls a patch corrupt.
    return diff if diff.endswith(b"\n") else diff + b"\n"
