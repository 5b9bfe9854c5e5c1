"""Runs a plan a single time, outside any case."""

import time
import uuid

from faultlens.cases.context import Context
from faultlens.cases.models import Subject
from faultlens.core.errors import CannotRunError
from faultlens.core.stacks.models import Raised, Stack
from faultlens.execution.executor import TestExecutor
from faultlens.execution.plans.judgement import Judgement, headline, is_the_error, judge
from faultlens.execution.plans.models import Expect, Plan, Tests
from faultlens.ingest.evidence import Evidence, ReportedError
from faultlens.ingest.resolve import Resolver
from faultlens.reproduce.replay.planning import PLANNED
from faultlens.store.batches import Manifest
from faultlens.store.rows.runs import RunMetadata


def run_once(ctx: Context, subject: Subject, plan: Plan) -> tuple[Judgement, bool]:
    """What it came to, and whether a sandbox isolated it."""
    try:
        if isinstance(plan.action, Tests):
            executor = ctx.executor(subject)
            return _of_tests(
                executor, plan.action, plan.expect
            ), executor.workspace.sandbox.isolates
        workspace = ctx.workspace(subject, plan.dependencies)
        head = workspace.clone.version(workspace.project.commit)
        return judge(workspace, head, plan, ctx.store.redactor), workspace.sandbox.isolates
    except CannotRunError as error:
        return Judgement("not_run", ctx.store.redactor.text(str(error))), True


def record_run(ctx: Context, subject: Subject, plan: Plan) -> str:
    """Stores a plan's failure as the evidence of a new run, for a case that has no other."""
    ctx.progress.doing("Running the plan")
    expect, store = plan.expect, ctx.store
    expected = expect.error.stack if expect.error else Stack([Raised(PLANNED, str(expect))])
    stack = run_once(ctx, subject, plan)[0].stack or expected
    evidence = Evidence([RunMetadata(time_ns=time.time_ns())], [ReportedError(stack, "log")])
    run_id = uuid.uuid4().hex[:16]
    manifest = Manifest(
        run_id,
        run_id,
        "plan",
        run_id=run_id,
        repo=subject.repo,
        commit_sha=subject.commit,
        origin="investigate",
        via="sandbox",
    )
    resolver = Resolver(ctx.repository(subject).tree(subject.commit), store.redactor)
    store.write(manifest, resolver.rows(evidence, run_id))
    return run_id


def _of_tests(executor: TestExecutor, action: Tests, expect: Expect) -> Judgement:
    suite = executor.run(executor.head, dict.fromkeys(action.tests, "test") or None)
    failed = [result for result in suite.results.values() if result.failed]
    for result in failed:
        if not expect.error or (result.stack and is_the_error(result.stack, expect.error)):
            return Judgement("reproduced", f"{result.test} failed", headline(result.stack))
    if failed:
        return Judgement("failed_otherwise", f"{failed[0].test} failed", headline(failed[0].stack))
    passed = suite.having("passed")
    if absent := [test for test in action.tests if test not in passed]:
        return Judgement("not_run", f"{absent[0]} did not run", suite.error or "")
    if suite.error or not passed:
        return Judgement("not_run", suite.error or "no test ran")
    return Judgement("passed", "no test failed")
