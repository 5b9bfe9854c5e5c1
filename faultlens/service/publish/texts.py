"""The Markdown of comments, summaries and draft pull requests."""

from collections.abc import Callable, Iterable, Sequence

from faultlens.cases.models import Case
from faultlens.cases.report.markdown import fenced, forge_filters, markdown
from faultlens.cases.report.rendering import TEMPLATES, fill, render
from faultlens.service.publish.commit_status import MOST_CASES, CommitStatus

# GitHub takes 65,536 characters. The rest is room for the markers.
_LONGEST = 64_500


def overview(standing: CommitStatus, link: Callable[[Case], str | None] = lambda _: None) -> str:
    briefs = [
        _brief(case, link(case), standing.elsewhere.get(case.id, ()))
        for case in standing.cases[:MOST_CASES]
    ]
    return _first_that_fits(
        fill(
            TEMPLATES / "commit_status.md.j2",
            forge_filters(),
            standing=standing,
            briefs=briefs[:shown],
        )
        for shown in range(len(briefs), -1, -1)
    )


def description(case: Case, plan: str, link: str | None) -> str:
    steps = f"\n## Reproduction plan\n\nFor `faultlens plan run`:\n\n{fenced(plan, 'yaml')}\n"
    # A suggestion is for whoever reads the case to choose, and is never published.
    repair = case.repair and case.repair.model_copy(update={"suggestions": []})
    case = case.model_copy(update={"repair": repair})
    report = markdown(case, forge_filters()) + (f"\n[The whole report]({link})\n" if link else "")
    brief = _brief(case, link)
    return _first_that_fits([report + steps, report, brief + steps, brief, f"Case {case.id}"])


def _brief(case: Case, link: str | None, elsewhere: Sequence[str] = ()) -> str:
    return render("brief.md.j2", forge_filters(), case, link=link, elsewhere=elsewhere)


def _first_that_fits(texts: Iterable[str]) -> str:
    """A text is never cut, since the cut could leave a code block open."""
    return next(text for text in texts if len(text) <= _LONGEST)
