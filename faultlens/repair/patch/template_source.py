"""Fix templates on the top suspects, as a source of suggestions and of fixes with support."""

import time
from collections import defaultdict
from math import exp, sqrt

import polars as pl

from faultlens.cases.context import Context
from faultlens.cases.models import Case
from faultlens.cases.repair import Ended, LineTrials, Patch, Repair, Survivor, TemplateSearch
from faultlens.core.source.diff_size import size_of_diff
from faultlens.core.text import count
from faultlens.execution.sandboxes import may_run_generated_code
from faultlens.execution.screening import Screened
from faultlens.localize.ranking.inputs import RankingInputs
from faultlens.localize.ranking.ranker import Ranker
from faultlens.localize.ranking.signals.base import SYMBOL
from faultlens.localize.ranking.spectra import LINE
from faultlens.repair.patch.candidates import Candidate, candidates_in, symptom_of
from faultlens.repair.patch.covering_tests import LineCoverage
from faultlens.repair.patch.screening import Tester
from faultlens.repair.patch.search import EditSearch
from faultlens.repair.verify.behaviour.support import Support, support_of
from faultlens.repair.verify.context import GateContext

_CAVEAT = "This is a guess. A search tried edits until the tests passed, which proves nothing."
_RESTORES = (
    "This brings back the old behaviour and keeps the new code. If the change of behaviour was "
    "deliberate, it is the test that is outdated, and the test should change instead."
)
_NO_SANDBOX = (
    "Fix templates were not tried, since there is no sandbox to run their edits in. "
    'To run them with your own rights, set `kind = "none"` under [sandbox] in faultlens.toml.'
)
# A line whose score is 0.1 lower is taken to be half as likely to be at fault.
_STEEPNESS = 7
# For a line that some of the failing tests never ran, and for a function's own first line.
_PARTLY_RUN, _SIGNATURE = 0.1, 0.3
# The tests that must bear out an edit that makes up behaviour.
_TO_INVENT = 2
_PROPOSED, _LISTED = 3, 10


def propose_from_templates(ctx: Context, case: Case) -> Repair:
    settings = ctx.settings.patch
    # A replay shows only that an error is gone, which most edits that skip the work achieve too.
    if not settings.templates or case.replay:
        return Repair()
    executor, started, revert = ctx.executor_for(case), time.monotonic(), case.verified
    if not may_run_generated_code(executor.workspace.sandbox, ctx.settings):
        return Repair(notes=[] if revert else [_NO_SANDBOX])
    ctx.progress.doing("Writing fix templates for the top suspects")
    generated = _generate(ctx, case)
    if revert:
        limit = size_of_diff(revert.patch.diff)
        generated = [candidate for candidate in generated if candidate.size < limit]
    if not generated:
        return Repair(notes=[] if revert else ["No fix template fits the top suspects."])

    candidates = generated[: settings.max_candidates]
    coverage = LineCoverage(ctx.store.warehouse, case, {c.path for c in candidates})
    tester = Tester(executor, case, coverage)
    search = EditSearch(tester, candidates, _merit, ctx.progress)
    search.run(settings.forward_budget_s if revert else settings.budget_s)

    survivors, redactor = search.survivors, ctx.store.redactor
    ended: Ended = "exhausted" if len(candidates) == len(generated) else "out_of_attempts"
    record = TemplateSearch(
        generated=len(generated),
        tried=len(search.seen),
        seconds=round(time.monotonic() - started, 1),
        ended="found" if survivors else ended if search.is_exhausted else "out_of_time",
        lines=_by_line(search.seen),
        survived=len(survivors),
        survivors=[
            Survivor(
                path=c.path,
                line=c.line,
                family=c.family,
                before=redactor.text(c.before),
                after=redactor.text(c.after),
                kept=search.seen[c].kept,
                also_mended=search.seen[c].also_fixed,
            )
            for c in survivors[:_LISTED]
        ],
    )
    diffs = [executor.clone.diff(executor.head, tester.version(c)) for c in survivors]
    found = _support(ctx, case, diffs)
    supported = [index for index, support in found.items() if support.holds]
    borne_out = [index for index, c in enumerate(survivors) if _is_borne_out(c, search.seen[c])]
    patches = [
        _patch(survivors[index], diffs[index], survivors, found.get(index))
        for index in list(dict.fromkeys(supported + borne_out))[:_PROPOSED]
    ]
    notes = [] if patches or revert else [_why_none(record)]
    return Repair(candidates=patches, notes=notes, search=record)


def _support(ctx: Context, case: Case, diffs: list[str]) -> dict[int, Support]:
    if not diffs or not case.culprit:
        return {}
    ctx.progress.doing("Comparing the edits with the last good commit")
    return support_of([GateContext(ctx, case, diff.encode(), "template") for diff in diffs])


def _patch(edit: Candidate, diff: str, survivors: list[Candidate], found: Support | None) -> Patch:
    place = f"{edit.family} at {edit.path}:{edit.line}"
    if found and found.holds:
        summary, support = f"Fixes {place}", found.wording
        return Patch(
            diff=diff, source="template", summary=summary, caveat=_RESTORES, support=support
        )
    lack = f" It was not shown to behave as the last good commit: {found.wording}." if found else ""
    caveat = _caveat(edit, survivors) + lack
    return Patch(
        diff=diff, source="template", summary=f"Supposes {place}", caveat=caveat, is_guess=True
    )


def _generate(ctx: Context, case: Case) -> list[Candidate]:
    """By a ranking made anew, since reruns and the bisection have added to what is known."""
    inputs = RankingInputs(ctx, case)
    symptom = symptom_of(failure.stack for failure in case.failures)
    found = [
        candidate
        for path, suspicion in _suspicion(inputs, ctx.settings.patch.suspects).items()
        for candidate in candidates_in(path, inputs.tree.read(path) or b"", suspicion, symptom)
    ]
    return sorted(found, key=lambda candidate: -candidate.weight)


def _suspicion(inputs: RankingInputs, suspects: int) -> dict[str, dict[int, float]]:
    """By file and line, beside 1 for the top line."""
    lines = Ranker([inputs]).lines.sort("score", "path", "line", descending=[True, False, False])
    if inputs.case.verified:
        # An edit elsewhere would make up for the commit's fault, and leave it in place.
        changed = pl.DataFrame(list(inputs.changed[0]), LINE, orient="row")
        touched = lines.join(changed, on=list(LINE))
        lines = lines.join(touched, on=SYMBOL, how="semi", maintain_order="left")
    top = lines.select(SYMBOL).unique(maintain_order=True).head(suspects)
    lines = lines.join(top, on=SYMBOL, how="semi", maintain_order="left")
    rows = lines.select(
        "path",
        "line",
        "first_line",
        pl.col("score") - pl.max("score"),
        pl.col("failed").is_between(1, pl.max("failed") - 1),
    )
    found: defaultdict[str, dict[int, float]] = defaultdict(dict)
    for path, line, first_line, behind, is_partly_run in rows.iter_rows():
        weight = exp(_STEEPNESS * behind) * (_PARTLY_RUN if is_partly_run else 1)
        found[path][line] = max(weight, found[path].get(line, 0))
        # Default values are set on import, and so are in no test's coverage.
        found[path].setdefault(first_line, _SIGNATURE * weight)
    return found


def _merit(candidate: Candidate, seen: Screened) -> tuple[float, ...]:
    """Other failures that it fixes speak for it most. Then the likelier and smaller is better."""
    return (
        -seen.still_failing,
        not candidate.fix.invents,
        candidate.weight / sqrt(max(candidate.size, 1)),
    )


def _is_borne_out(candidate: Candidate, seen: Screened) -> bool:
    return not candidate.fix.invents or seen.fixed + seen.kept + seen.also_fixed >= _TO_INVENT


def _by_line(seen: dict[Candidate, Screened]) -> list[LineTrials]:
    trials = defaultdict(list)
    for candidate, one in seen.items():
        trials[candidate.path, candidate.run_as].append(one)
    return [
        LineTrials(
            path=path,
            line=line,
            tried=len(some),
            mended_some=sum(one.fixed > 0 for one in some),
            mended_all=sum(one.outcome in ("broke", "survived") for one in some),
            survived=sum(one.outcome == "survived" for one in some),
        )
        for (path, line), some in sorted(trials.items())
    ]


def _caveat(chosen: Candidate, survivors: list[Candidate]) -> str:
    if not (others := [other for other in survivors if other != chosen]):
        return _CAVEAT
    lines = len({(edit.path, edit.line) for edit in survivors})
    where = f", on {lines} different lines" * (lines > 1)
    return (
        f"{_CAVEAT} It and {count(len(others), 'other edit')} all pass{where}, and they "
        "disagree: the tests do not say which, if any, is right."
    )


def _why_none(search: TemplateSearch) -> str:
    if search.survivors:
        return (
            "An edit from a fix template passes, but is not proposed: it makes up behaviour, "
            "and only one test runs its line."
        )
    tried = count(search.tried, "edit")
    if search.ended == "exhausted":
        return f"None of {tried} from fix templates fixes the failure and keeps the other tests."
    setting = "budget_s" if search.ended == "out_of_time" else "max_candidates"
    return (
        f"Fix templates gave no patch in {tried} of {search.generated:,}; "
        f"`{setting}` under [patch] in faultlens.toml allows more."
    )
