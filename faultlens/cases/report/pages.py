"""Writes the report of a case: one self-contained HTML page, and its companions."""

import re
from pathlib import Path

from markupsafe import Markup, escape

from faultlens.cases.context import Context
from faultlens.cases.models import Case
from faultlens.cases.report.excerpts import Line, excerpt
from faultlens.cases.report.markdown import markdown
from faultlens.cases.report.rendering import render
from faultlens.core.atomic_write import write_file
from faultlens.core.errors import FaultlensError
from faultlens.core.git.patches import parse_patch, path_of

_EXCERPTS = 5
_LINE_KINDS = {"+": "added", "-": "removed"}


def write_report(ctx: Context, case: Case) -> Path:
    """Returns the path of the HTML page. The Markdown and any verified patch stand beside it."""
    path = ctx.cases.report_path(case)
    filters = {"prose": prose, "diff_lines": diff_lines}
    page = render("report.html.j2", filters, case, excerpts=_excerpts(ctx, case))
    write_file(path, page.encode(errors="replace"))
    write_file(path.with_suffix(".md"), markdown(case).encode(errors="replace"))
    if case.verified and case.verified.patch.diff:
        write_file(path.with_suffix(".patch"), case.verified.patch.diff.encode())
    else:
        path.with_suffix(".patch").unlink(missing_ok=True)
    return path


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


def diff_lines(diff: str) -> list[tuple[str, str]]:
    """The lines of a patch to show, each with its CSS class. A malformed one is shown as it is."""
    lines = []
    for file in parse_patch(diff):
        lines.append(("file", path_of(file)))
        notes = (line for line in file.patch_info or () if not line.startswith(("diff ", "index ")))
        lines += (("hunk", note.rstrip()) for note in notes)
        if file.is_binary_file:
            lines.append(("hunk", "binary file"))
        for hunk in file:
            header, *body = str(hunk).removesuffix("\n").split("\n")
            lines.append(("hunk", header))
            lines += ((_LINE_KINDS.get(line[:1], "same"), line) for line in body)
    return lines or [("same", line) for line in diff.removesuffix("\n").split("\n")]
