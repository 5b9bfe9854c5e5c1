"""Writes the report of a case: one self-contained HTML page, and its companions."""

import base64
import re
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from markupsafe import Markup, escape

from faultlens.cases.context import Context
from faultlens.cases.models import Case
from faultlens.cases.report.excerpts import Line, excerpt
from faultlens.cases.report.markdown import markdown
from faultlens.cases.report.rendering import render
from faultlens.core.atomic_write import write_file
from faultlens.core.errors import FaultlensError

_EXCERPTS = 5
_LINE_KINDS = {"+": "added", "-": "removed", " ": "same"}


@dataclass(frozen=True)
class Offer:
    """The ways to take a diff from a page: as a file, and by a command that applies it."""

    href: str
    filename: str
    command: str


class Viewpoint:
    """Where a report is read, which decides the commands that work: beside the store."""

    def __init__(self, case: Case) -> None:
        self.case = case

    def offer(self, diff: str, option: str = "") -> Offer:
        """`option` names the diff: `suggestion 2`, `together`, `test`, or the verified patch."""
        command = f"{self.printing(option)} | git apply"
        return Offer(self.href(diff, option), self.filename(option), command)

    def filename(self, option: str) -> str:
        return "-".join(["faultlens", self.case.id[:8], *option.split()]) + ".patch"

    def href(self, diff: str, option: str) -> str:
        return f"data:text/x-diff;base64,{base64.b64encode(diff.encode()).decode()}"

    def printing(self, option: str) -> str:
        which = option if option == "test" else f"patch --{option}" if option else "patch"
        return f"faultlens show {self.case.id[:8]} --format {which}"

    def advice(self, text: str) -> str:
        return text

    def command(self, text: str) -> str:
        return text


def write_report(ctx: Context, case: Case) -> Path:
    """Returns the path of the HTML page. The Markdown and any verified patch stand beside it."""
    write_reports(ctx, [case])
    return ctx.cases.report_path(case)


def write_reports(ctx: Context, cases: Sequence[Case]) -> None:
    # The next one is filled in while the disk takes the last.
    with ThreadPoolExecutor(4) as pool:
        writes: list[Future[None]] = []
        for case in cases:
            path = ctx.cases.report_path(case)
            files = {path: report_page(ctx, Viewpoint(case))}
            files[path.with_suffix(".md")] = markdown(case).encode(errors="replace")
            if case.verified and case.verified.patch.diff:
                files[path.with_suffix(".patch")] = case.verified.patch.diff.encode()
            else:
                path.with_suffix(".patch").unlink(missing_ok=True)
            writes += (pool.submit(write_file, *file) for file in files.items())
        for write in writes:
            write.result()


def report_page(
    ctx: Context,
    viewpoint: Viewpoint,
    template: str = "report.html.j2",
    filters: dict[str, Callable[..., object]] | None = None,
    **more: object,
) -> bytes:
    """Another template extends the report's own, and may need `filters` and `more`."""
    case, opened_ns = viewpoint.case, viewpoint.case.milestones.opened_ns
    opened = opened_ns and datetime.fromtimestamp(opened_ns / 1e9, UTC)
    filters = {"prose": prose, "diff_lines": diff_lines, **(filters or {})}
    filters["is_uncopyable"] = _is_uncopyable
    more |= {"excerpts": _excerpts(ctx, case), "viewpoint": viewpoint, "opened": opened}
    return render(template, filters, case, **more).encode(errors="replace")


def _excerpts(ctx: Context, case: Case) -> list[list[Line]]:
    suspects = case.ranking.suspects[:_EXCERPTS] if case.ranking else []
    try:
        tree = ctx.repository(case.subject).tree(case.subject.commit)
        return [excerpt(tree, s, suspects[0].score, ctx.store.redactor) for s in suspects]
    except FaultlensError:
        # The repository has moved or gone. The rest of the report still stands.
        return []


def prose(text: str) -> Markup:
    """Our sentences mark commands with backticks."""
    return Markup(re.sub(r"`([^`\n]+)`", r"<code>\1</code>", str(escape(text))))


def _is_uncopyable(diff: str) -> bool:
    """A browser copies a no-break space as a plain one, and git would apply that."""
    return "\N{NO-BREAK SPACE}" in diff


def diff_lines(diff: str) -> list[tuple[str, Markup]]:
    """Every line of a patch, so that a copy of them is the patch, each with its CSS class."""
    lines, is_in_hunk = [], False
    for line in diff.removesuffix("\n").split("\n"):
        is_in_hunk = line.startswith("@@") or (is_in_hunk and not line.startswith("diff "))
        kind = _LINE_KINDS.get(line[:1]) if is_in_hunk else line.startswith("diff ") and "file"
        # A browser reads a carriage return as a line feed, unless it is a character reference.
        lines.append((kind or "hunk", escape(line).replace("\r", Markup("&#13;"))))
    return lines
