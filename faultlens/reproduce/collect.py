"""Runs tests with tracing, and stores the run like any other evidence."""

import json
import time
import uuid
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

from more_itertools import roundrobin

from faultlens.core.hashing import digest
from faultlens.core.stacks.signature import TIMEOUT
from faultlens.execution.executor import NO_LINES, TestExecutor
from faultlens.execution.packages.history import record_versions
from faultlens.execution.results import RunResult, TestResult
from faultlens.execution.runners.budget import for_first_suspects
from faultlens.ingest.evidence import Evidence, ReportedError
from faultlens.ingest.resolve import Resolver
from faultlens.store import bitmaps
from faultlens.store.batches import Manifest
from faultlens.store.rows import Row
from faultlens.store.rows.runs import OWN_JOB, RunMetadata
from faultlens.store.rows.tests import FAILING, Coverage, TestRecord, Visit
from faultlens.store.store import Store

_FOLLOWED = 12


@dataclass(frozen=True)
class Collected:
    run_id: str
    # The number of tests with each outcome.
    outcomes: dict[str, int]
    error: str | None
    # The runner started, and simply found nothing to run.
    is_empty: bool = False
    warning: str | None = None


def collect(store: Store, executor: TestExecutor) -> Collected:
    return _stored(store, executor, executor.run(executor.head, None, trace=True))


def collect_first(store: Store, executor: TestExecutor) -> Collected:
    """Stores a plain run of the suite, with as many lines as the first suspects wait for."""
    return _stored(store, executor, _with_first_lines(executor))


def trace_first(executor: TestExecutor) -> None:
    """Makes the runs that `collect_first` needs."""
    list(_visits(executor, _with_first_lines(executor)))


def _with_first_lines(executor: TestExecutor) -> RunResult:
    suite = executor.run(executor.head, None)
    if not suite.having(*FAILING) or not suite.is_selective:
        return suite
    results = dict(suite.results)
    traced = executor.run(executor.head, for_first_suspects(suite), trace=True)
    for test, again in traced.results.items():
        # A failing test's own lines are a lead even from a run in which it passed.
        if (own := results.get(test)) and (own.failed or own.outcome == again.outcome):
            visits = again.visits if own.signature == again.signature else []
            results[test] = replace(own, lines=again.lines, visits=visits)
    return replace(suite, results=results)


def collect_failure(store: Store, executor: TestExecutor, failure: TestResult) -> str:
    """Stores a run of one test that has failed, and may not again when traced. Returns its id."""
    traced = executor.run(executor.head, {failure.test: failure.scope}, trace=True)
    lines = traced.results[failure.test].lines if failure.test in traced.results else {}
    results = {failure.test: replace(failure, lines=lines)}
    return _stored(store, executor, replace(traced, results=results)).run_id


def _stored(store: Store, executor: TestExecutor, suite: RunResult) -> Collected:
    variables = json.dumps(executor.pinned, sort_keys=True) if executor.pinned else None
    project = executor.workspace.project
    # Leave to install is not the tests', and must not part a run from the green one before it.
    terms = sorted(grant.name for grant in project.allowed if grant.kind != "install")
    terms += [project.folder] * (project.folder != ".")
    terms += filter(None, [project.language])
    terms += (store.redactor.placeholder(grant.text) for grant in executor.inherited.values())
    # As `env` too, so that two outcomes under different settings are not taken for a flake.
    about = RunMetadata(
        job=OWN_JOB,
        runtime=suite.runtime,
        env=digest(variables, *terms) if variables or terms else None,
        variables=variables,
        time_ns=time.time_ns(),
    )
    evidence = Evidence([about])
    for position, result in enumerate(suite.results.values()):
        evidence.rows += _rows(result, position)
        if result.failed and result.stack:
            evidence.errors.append(ReportedError(result.stack, "test", test_name=result.test))
    evidence.rows += _visits(executor, suite)

    run_id = uuid.uuid4().hex[:16]
    resolver = Resolver(project.repository.tree(project.commit), store.redactor)
    manifest = Manifest(
        batch_id=run_id,
        slot=run_id,
        kind="collector",
        source=executor.runner.command,
        run_id=run_id,
        repo=project.repository.name,
        commit_sha=project.commit,
        origin="investigate",
        via="sandbox",
    )
    store.write(manifest, resolver.rows(evidence, run_id))
    if suite.having("passed"):
        record_versions(store.home, run_id, executor.workspace)
    outcomes = Counter(result.outcome for result in suite.results.values())
    # A command that cannot be asked for single tests is known to give none.
    warning = NO_LINES if suite.lacks_lines and suite.is_selective else None
    return Collected(run_id, dict(outcomes), suite.error, suite.is_empty, warning)


def _visits(executor: TestExecutor, suite: RunResult) -> Iterator[Visit]:
    """The order in which some of the failing tests ran their lines, those of each kind first."""
    kinds: defaultdict[object, list[TestResult]] = defaultdict(list)
    for result in suite.results.values():
        signature = result.signature
        if result.failed and result.scope == "test" and signature and signature.type != TIMEOUT:
            kinds[signature.id].append(result)
    chosen = {result.test: result for result in islice(roundrobin(*kinds.values()), _FOLLOWED)}
    if not suite.can_follow:
        # A runner to which following costs little has done it in the traced run.
        yield from (visit for result in chosen.values() for visit in result.visits)
    elif chosen:
        for test, again in executor.follow(dict.fromkeys(chosen, "test")).results.items():
            if test in chosen and again.signature == chosen[test].signature:
                yield from again.visits


def _rows(result: TestResult, position: int) -> Iterator[Row]:
    yield TestRecord(
        test_name=result.test,
        outcome=result.outcome,
        classname=result.classname,
        name=result.name,
        scope=result.scope,
        path=result.path,
        line=result.line,
        duration_s=result.duration_s,
        message=result.summary,
        details=result.details,
        position=position,
    )
    for path, lines in result.lines.items():
        yield Coverage(result.test, path, bitmaps.pack(lines), in_repo=True)
