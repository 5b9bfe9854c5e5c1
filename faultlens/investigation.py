"""The stages of a case, in order. Each gets what the earlier ones found, and stores a result."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import get_args

from faultlens.cases import results
from faultlens.cases.context import Context
from faultlens.cases.models import Case, Until
from faultlens.cases.report.pages import write_reports
from faultlens.core.errors import CannotRunError, FaultlensError
from faultlens.core.text import short
from faultlens.execution.plans.models import Request
from faultlens.localize.incidents.describing import incident_of
from faultlens.localize.ranking.inputs import RankingInputs
from faultlens.localize.ranking.ranker import rank, rank_each
from faultlens.localize.ranking.spectrum import save_spectra
from faultlens.localize.search.encoders import what_is_off
from faultlens.localize.search.similar import similar_failures
from faultlens.localize.triage.origins import open_at_the_origin
from faultlens.localize.triage.service_triage import with_late_failures
from faultlens.repair.attempts import more_candidates, verify_candidates
from faultlens.repair.llm.drafting import draft_if_needed
from faultlens.repair.together import verify_together
from faultlens.reproduce.bisect import bisect
from faultlens.reproduce.clock import Clock
from faultlens.reproduce.divergence.explaining import checked_by_the_revert, explain
from faultlens.reproduce.regroup import regroup
from faultlens.reproduce.replay.minimizer import RequestMinimizer, with_test_tried
from faultlens.reproduce.replay.reproducing import reproduce_replay
from faultlens.reproduce.rerun import reproduce, with_more_reruns
from faultlens.reproduce.ruling_out import of_own_run, settled

# It is given cases of one run, and at least one.
Work = Callable[[Context, list[Case]], list[Case]]


def count_spectra(ctx: Context, cases: list[Case]) -> list[Case]:
    cases = with_late_failures(ctx, cases)
    counted = {it.case.id: it.count_spectrum() for it in RankingInputs.of_each(ctx, cases)}
    save_spectra(ctx.store, cases, [counted[case.id] for case in cases])
    return cases


def localize(ctx: Context, cases: list[Case]) -> list[Case]:
    checked = [it for it in cases if it.subject.until == "localize" and it.tests]
    checked = checked if ctx.is_own_run(cases[0].run_id) else []
    found = of_own_run(ctx, checked) if checked else []
    ctx.cases.record_each(checked, [results.SandboxChecked(reproduction=it) for it in found])
    news = {case.id: {"reproduction": it} for case, it in zip(checked, found, strict=True)}
    cases = [
        case.model_copy(update={**news.get(case.id, {}), "incident": incident_of(ctx, case)})
        for case in cases
    ]
    ctx.progress.doing("Ranking suspects")
    rankings, off = rank_each(ctx, cases), what_is_off(ctx.settings.retrieval, reranking=False)
    for top in (ranking.suspects[0] for ranking in rankings if ranking.suspects):
        ctx.progress.found(f"Top suspect: {top.symbol} at {top.path}:{top.line}")
    localized = [
        results.Localized(
            first_ranking=ranking, incident=case.incident, similar=similar, retrieval_off=off
        )
        for case, ranking, similar in zip(
            cases, rankings, similar_failures(ctx, cases), strict=True
        )
    ]
    return ctx.cases.record_each(cases, localized)


def rerun(ctx: Context, case: Case) -> Case:
    [case] = with_late_failures(ctx, [case])
    case, found = (case, reproduce(ctx, case)) if case.tests else reproduce_replay(ctx, case)
    outcome = "Fails here" if found.doubts else found.outcome.replace("_", " ").capitalize()
    ctx.progress.found(f"{outcome}: {found.reason.splitlines()[0]}")
    case = draft_if_needed(ctx, case.model_copy(update={"reproduction": found}))
    result = results.Reproduced(
        reproduction=case.reproduction or found,
        failures=case.failures,
        replay=case.replay,
        drafting=case.drafting,
    )
    return ctx.cases.record(case, result)


def find_culprit(ctx: Context, case: Case) -> Case:
    bisection = bisect(ctx, case)
    case = case.model_copy(update={"bisection": bisection})
    found = settled(ctx, case)
    if found.outcome == "reproduced":
        with suppress(CannotRunError):
            found, bisection = Clock(ctx, case.model_copy(update={"reproduction": found})).explain()
    is_explained = bisection.good or bisection.leads or bisection.dependency or bisection.dates
    if found.outcome == "reproduced" and not is_explained:
        with suppress(CannotRunError):
            found = with_more_reruns(ctx, case, found)
        if found.varies and found.is_steady:
            bisection = bisect(
                ctx, case.model_copy(update={"reproduction": found, "bisection": None})
            )
    if found.is_steady:
        culprit, package = bisection.culprit, bisection.dependency
        named = short(culprit.commit) if culprit else package and package.move
        ctx.progress.found(f"Culprit: {named}" if named else "No culprit")
    return ctx.cases.record(case, results.Bisected(bisection=bisection, reproduction=found))


def find_divergence(ctx: Context, case: Case) -> Case:
    explanation = explain(ctx, case) if ctx.settings.explain.enabled else None
    return ctx.cases.record(case, results.Explained(explanation=explanation))


def minimize_request(ctx: Context, case: Case) -> Case:
    assert case.replay
    minimal = RequestMinimizer(ctx, case).minimal()
    ctx.progress.found(f"Smallest request: {minimal.summary}")
    replay = case.replay.model_copy(update={"minimal": minimal})
    return ctx.cases.record(case, results.Minimized(replay=replay))


def find_patches(ctx: Context, case: Case) -> Case:
    return ctx.cases.record(case, results.Proposed(repair=more_candidates(ctx, case)))


def conclude(ctx: Context, case: Case) -> Case:
    """Regroups the tests by what was measured, and ranks again with all that is known by now."""
    may_run = case.subject.until != "localize"
    if not case.replay:
        case = regroup(ctx, case, may_run=may_run)
    elif may_run:
        case = with_test_tried(ctx, case)
    if may_run:
        case = case.model_copy(update={"explanation": checked_by_the_revert(ctx, case)})
    ctx.progress.doing("Ranking suspects again")
    result = results.Concluded(
        explanation=case.explanation,
        incident=incident_of(ctx, case) or case.incident,
        ranking=rank(ctx, case),
        failures=case.failures,
        reproduction=case.reproduction,
        bisection=case.bisection,
        replay=case.replay,
        is_stale=case.is_stale and not may_run,
    )
    case = ctx.cases.record(case, result)
    open_at_the_origin(ctx, case)
    return verify_together(ctx, case) if case.subject.until == "verify" else case


def report(ctx: Context, cases: list[Case]) -> list[Case]:
    cases = ctx.cases.load_each([case.id for case in cases])
    write_reports(ctx, cases)
    return cases


def _in_turn(work: Callable[[Context, Case], Case]) -> Work:
    return lambda ctx, cases: [work(ctx, case) for case in cases]


def _can_be_explained(case: Case) -> bool:
    return bool(case.targets) and case.is_shown and not case.slowdown


def _can_be_minimized(case: Case) -> bool:
    replay, bisection = case.replay, case.bisection
    if not replay or not bisection or case.slowdown or not isinstance(replay.action, Request):
        return False
    if replay.expect.answer:
        return False
    # With no stack trace and no good commit, nothing would keep it from becoming another fault.
    return bool(replay.expect.error or bisection.good)


@dataclass(frozen=True)
class Stage:
    # Also the name of its asset.
    name: str
    work: Work
    # The least that must be asked for, for it to run.
    until: Until
    # What it cannot do without, in words and as a test. Without that, the case is passed along.
    needs: str = ""
    applies: Callable[[Case], object] = lambda case: True
    # Its result, where one that was stored spares the work when a case is taken further.
    result: Callable[[Case], object] = lambda case: None
    # The fields of a case that it is the first to fill.
    fills: tuple[str, ...] = ()

    def why_skipped(self, case: Case) -> str:
        return f"{case.merged_into} took it over" if case.merged_into else f"it needs {self.needs}"


STAGES = (
    Stage(
        "spectra",
        count_spectra,
        "localize",
        needs="failing tests",
        applies=lambda case: case.tests,
        result=lambda case: case.ranking,
    ),
    Stage(
        "suspects",
        localize,
        "localize",
        result=lambda case: case.ranking,
        fills=("first_ranking", "ranking", "similar", "incident"),
    ),
    Stage(
        "reproduction",
        _in_turn(rerun),
        "reproduce",
        needs="a failure to rerun",
        applies=lambda case: case.failures and not case.issue,
        result=lambda case: case.reproduction,
        fills=("reproduction", "replay", "drafting"),
    ),
    Stage(
        "culprit",
        _in_turn(find_culprit),
        "reproduce",
        needs="a failure that was reproduced",
        applies=lambda case: case.reproduction and case.reproduction.is_steady,
        result=lambda case: case.bisection,
        fills=("bisection",),
    ),
    Stage(
        "divergence",
        _in_turn(find_divergence),
        "reproduce",
        needs="a test whose failure was reproduced",
        applies=_can_be_explained,
        result=lambda case: case.explanation,
        fills=("explanation",),
    ),
    Stage(
        "minimal_request",
        _in_turn(minimize_request),
        "reproduce",
        needs="a request from production that was reproduced",
        applies=_can_be_minimized,
        result=lambda case: case.minimal,
    ),
    Stage(
        "patch",
        _in_turn(find_patches),
        "verify",
        needs="a failure that was reproduced and bisected",
        applies=lambda case: case.bisection,
        result=lambda case: case.repair,
        fills=("repair",),
    ),
    Stage(
        "verification",
        _in_turn(verify_candidates),
        "verify",
        needs="a search for patches",
        applies=lambda case: case.repair,
        fills=("attempts",),
    ),
    Stage("conclusion", _in_turn(conclude), "reproduce"),
    Stage("report", report, "localize"),
)


def planned(until: Until) -> list[Stage]:
    depth = get_args(Until).index
    return [stage for stage in STAGES if depth(stage.until) <= depth(until)]


RANKING = planned("localize")


def asked_for(case: Case) -> list[Stage]:
    """New evidence for a case that was measured before is ranked with those results too."""
    stages, is_measured = planned(case.subject.until), case.reproduction or case.attempts
    return [
        stage for stage in STAGES if stage in stages or (is_measured and stage.name == "conclusion")
    ]


def remaining(case: Case) -> list[Stage]:
    """What was measured stays. Reruns that led nowhere are made again: the set-up may be fixed."""
    if case.closed:
        return [STAGES[-1]]
    stages = asked_for(case)
    if case.is_stale or case.subject.until == "localize":
        return stages
    if case.reproduction and case.reproduction.outcome in ("inconclusive", "not_reproduced"):
        case = case.model_copy(update={"reproduction": None})
    return [stage for stage in stages if not stage.result(case)]


def run(ctx: Context, stage: Stage, case: Case) -> Case | None:
    """Does the stage's work, even if it was done before. None if it has nothing to go on."""
    return run_each(ctx, stage, [case])[0]


def run_each(ctx: Context, stage: Stage, cases: Sequence[Case]) -> list[Case | None]:
    """As `run`, for cases of one run."""
    given = (_before(stage, case) for case in cases if not case.merged_into)
    ready = list(filter(stage.applies, given))
    done = {case.id: case for case in stage.work(ctx, ready)} if ready else {}
    return [done.get(case.id) for case in cases]


def _before(stage: Stage, case: Case) -> Case:
    """The case without the results of this stage and the later ones, which must not sway it."""
    fields: results.Fields = {"ranking": case.first_ranking or case.ranking}
    later = [name for other in STAGES[STAGES.index(stage) :] for name in other.fills]
    fields |= {name: Case.model_fields[name].get_default() for name in later}
    if case.replay and "replay" in later:
        unnamed = case.failures[0].model_copy(update={"test": None})
        return case.model_copy(update={**fields, "failures": [unnamed, *case.failures[1:]]})
    return case.model_copy(update=fields)


def reopen(ctx: Context, case: Case, until: Until) -> Case:
    if case.issue or not case.failures or case.merged_into:
        why = f"{case.merged_into} took it over" if case.merged_into else "it has no test to run"
        raise FaultlensError(f"case {case.id} cannot be taken further: {why}")
    if case.subject.unattended and not case.closed:
        raise FaultlensError(f"the service is still at work on case {case.id}")
    allow = list(dict.fromkeys([*case.subject.allow, *ctx.allow]))
    subject = case.subject.model_copy(update={"until": until, "allow": allow})
    result = results.Reopened(
        subject=subject,
        run_id=case.run_id,
        failures=case.failures,
        trace=case.trace,
        is_stale=case.is_stale,
    )
    return ctx.cases.record(case, result)
