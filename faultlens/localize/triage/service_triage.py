"""The service's triage. It opens no case twice, and a shard that comes late joins its case."""

import uuid
from collections.abc import Collection, Iterator

from faultlens.cases.context import Context
from faultlens.cases.models import Case, Failure, Subject
from faultlens.cases.subject import subject_of_run
from faultlens.ingest.git_history.log import ingest_history
from faultlens.localize.ranking.spectra import Spectra
from faultlens.localize.triage.grouping import group
from faultlens.localize.triage.opening import failures_to_open, new_case
from faultlens.store.batches import Manifest
from faultlens.store.locks import locked
from faultlens.store.rows.cases import Triaged


def triage_unattended(ctx: Context, run_id: str, holding: Collection[str] = ()) -> list[Case]:
    """Returns the cases that were opened or added to, and records that this was done.

    A case that is under way belongs to its job, whose results would not hold for more tests. So
    it is added to only when that job asks, by `holding` it, or else once it has closed.
    """
    store, subject = ctx.store, prepared_subject(ctx, run_id)
    with locked(store.home.locks, "triage"):
        [evidence] = store.warehouse.rows("evidence_time", run_id=run_id)
        standing = ctx.cases.at(subject)
        taken = {case.id for case in standing}
        cases, waits_for = list[Case](), None
        for home, failures in _placed(ctx, subject, run_id, standing):
            if not home:
                cases.append(new_case(ctx, subject, run_id, failures, taken))
                taken.add(cases[-1].id)
            elif home.closed or home.id in holding:
                cases.append(_joined(home, failures))
            else:
                waits_for = home.id
        ctx.cases.open(*cases)
        record_triage(ctx, run_id, evidence["written_ns"], waits_for)
    return cases


def record_triage(
    ctx: Context, run_id: str, evidence_ns: int, waits_for: str | None = None
) -> None:
    """The run stops waiting, until newer evidence comes or the case that it waits for closes."""
    manifest = Manifest(uuid.uuid4().hex, f"triaged-{run_id}", "triage")
    ctx.store.write(manifest, [Triaged(run_id, evidence_ns, waits_for)])


def with_late_failures(ctx: Context, cases: list[Case]) -> list[Case]:
    """For the job of a run's cases, before it runs anything: what has come by now need not wait."""
    held = [case.id for case in cases if case.subject.unattended and case.tests and not case.closed]
    if not held:
        return cases
    failing = ctx.store.warehouse.rows("run_failures", run_id=cases[0].run_id)
    known = {test for other in ctx.cases.at(cases[0].subject) for test in other.tests}
    if all(row["test_name"] in known for row in failing):
        return cases
    triage_unattended(ctx, cases[0].run_id, holding=held)
    now = {case.id: {"failures": case.failures} for case in ctx.cases.load_each(held)}
    return [case.model_copy(update=now.get(case.id, {})) for case in cases]


def prepared_subject(ctx: Context, run_id: str) -> Subject:
    """With the history that its cases will be ranked by."""
    subject, depth = subject_of_run(ctx, run_id), ctx.settings.history.depth
    ingest_history(ctx.store, ctx.repository(subject), subject.commit, depth)
    return subject


def case_holding(cases: list[Case], failure: Failure) -> Case | None:
    """Of the cases of a commit, the one that has this very failure."""
    signature = failure.signature.id
    for case in cases:
        for held in case.failures:
            if (None if case.replay else held.test, held.signature.id) == (failure.test, signature):
                return case
    return None


def _placed(
    ctx: Context, subject: Subject, run_id: str, standing: list[Case]
) -> Iterator[tuple[Case | None, list[Failure]]]:
    """The failures that no case has, by cause, each with the run's case of that cause if any."""
    own = [
        case
        for case in standing
        if case.run_id == run_id and case.subject.unattended and not case.merged_into
    ]
    homes = {test: case for case in own if not case.replay for test in case.tests}
    fresh = [
        failure
        for failure in failures_to_open(ctx, subject, run_id)
        if failure.test not in homes and not case_holding(standing, failure)
    ]
    if not fresh:
        return
    mending = {
        test: case for case in own if case.verified for test in case.verified.verification.mended
    }
    earlier = [failure for case in own for failure in case.failures if failure.test in homes]
    joining: dict[str, list[Failure]] = {}
    for members in group(earlier + fresh, Spectra.of_run(ctx.store.warehouse, run_id)):
        tests = [failure.test or "" for failure in members]
        late = [failure for failure in members if failure.test not in homes]
        if home := next((by[t] for by in (homes, mending) for t in tests if t in by), None):
            joining.setdefault(home.id, []).extend(late)
        else:
            yield None, late
    yield from ((case, joining[case.id]) for case in own if joining.get(case.id))


def _joined(case: Case, late: list[Failure]) -> Case:
    """What was measured held for the tests that the case had, so it is measured again."""
    return Case(
        id=case.id,
        subject=case.subject,
        run_id=case.run_id,
        failures=case.failures + late,
        trace=case.trace,
        first_ranking=None if case.closed else case.first_ranking,
        ranking=None if case.closed else case.ranking,
        similar=case.similar,
        milestones=case.milestones,
    )
