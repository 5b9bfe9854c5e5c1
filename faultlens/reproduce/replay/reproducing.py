"""Gives an error from production a test to be judged by: the replay of its request."""

import json
from collections.abc import Iterator
from contextlib import suppress

from faultlens.cases.context import Context
from faultlens.cases.models import Case
from faultlens.cases.reproduction import Reproduction
from faultlens.core.errors import CannotRunError
from faultlens.core.text import count, quoted, some
from faultlens.execution.executor import TestExecutor
from faultlens.execution.plans.models import Action, Request
from faultlens.execution.plans.replay_runner import name_of, runner_of
from faultlens.execution.variables import flag_variables
from faultlens.reproduce.replay.inference.search import Search
from faultlens.reproduce.replay.planning import derive
from faultlens.reproduce.rerun import reproduce
from faultlens.store.redaction.redactor import PLACEHOLDER_PREFIX

_REFUSALS = (400, 403, 421)
NO_TESTS = "the project has no tests of its own, so nothing shows what else a patch breaks"


def with_replay(ctx: Context, case: Case) -> Case:
    """The case of a production error, with its replay.

    Any other case is returned as it is. Raises `CannotRunError` with what is lacking.
    """
    if case.tests or not case.failures:
        return case
    if case.incident and case.incident.is_foreign and not ctx.plan_for(case.subject):
        raise CannotRunError(
            f"the service {quoted(case.incident.service)} does not seem to be of this repository. "
            "Give its own repository the evidence, or name that under [services] in faultlens.toml"
        )
    replay, lacks = derive(ctx, case)
    if not replay or (lacks and not ctx.service_plan(case.subject).service):
        raise CannotRunError(". Also, ".join(lacks))
    test = ctx.store.redactor.text(name_of(replay.action))
    failures = [case.failures[0].model_copy(update={"test": test}), *case.failures[1:]]
    case = case.model_copy(update={"replay": replay, "failures": failures})
    if replay.is_given:
        return case
    case = _under_a_name_it_accepts(ctx, case)
    search = Search(ctx, case, needs_a_body=bool(lacks))
    if inferred := search.replay():
        return case.model_copy(update={"replay": inferred})
    if lacks:
        raise CannotRunError(". Also, ".join(filter(None, [*lacks, search.summary])))
    return case


def _under_a_name_it_accepts(ctx: Context, case: Case) -> Case:
    """Django and Rails refuse a `Host` that their settings do not list, and may list either."""
    replay = case.replay
    if not (replay and replay.host and isinstance(request := replay.action, Request)):
        return case
    executor, host = ctx.executor_for(case), {"host": replay.host}
    probes = [
        [Request(request="OPTIONS /", headers=headers, timeout_s=5)] for headers in ({}, host)
    ]
    with suppress(CannotRunError):
        seen = runner_of(executor).try_each(executor.head, probes, iter(range(1)))
        if [it.status in _REFUSALS for it in seen] == [True, False]:
            action = request.model_copy(update={"headers": request.headers | host})
            return case.model_copy(update={"replay": replay.model_copy(update={"action": action})})
    return case


def reproduce_replay(ctx: Context, case: Case) -> tuple[Case, Reproduction]:
    """The case comes back with its replay, unsaved."""
    try:
        ctx.progress.doing("Starting the service")
        case = with_replay(ctx, case)
        executor = ctx.executor_for(case)
        runner = runner_of(executor)
        executor.run(executor.head, {runner.test: "test"})
        if (first := runner.judged[executor.head.tree]).finding == "not_run":
            raise CannotRunError(str(first))
    except CannotRunError as error:
        return case, Reproduction(outcome="inconclusive", reason=str(error))

    found = reproduce(ctx, case)
    reason, notes = found.reason, [*found.notes, *_caveats(ctx, case)]
    if found.outcome != "inconclusive" and not has_tests(executor):
        notes.append(f"{NO_TESTS.capitalize()}.")
    if first.finding != "passed":
        notes += (f"PostgreSQL logged: {error}" for error in dict.fromkeys(first.database_errors))
    if case.slowdown:
        reason = reason.replace("with the reported error", f"with {runner.plan.expect}")
    if found.outcome == "not_reproduced":
        if first.finding == "passed":
            made = f", and {first.amount:g} such spans" if runner.plan.expect.repeated else ""
            reason += f" ({first.ending}{made})"
        if removed := list(_redacted(runner.plan.action)):
            reason += (
                f". Redaction removed {some(removed)}, which the failure may need: put working "
                "values in the plan that `faultlens plan show` prints, and give that as --plan"
            )
        notes.append("The service had only the data and the other services that its plan gives it.")
    # No other test ran where this failed.
    ledger = [entry for entry in found.ledger if not entry.hypothesis.startswith("Another test")]
    return case, found.model_copy(update={"reason": reason, "notes": notes, "ledger": ledger})


def has_tests(executor: TestExecutor) -> bool:
    suite = executor.run(executor.head, None)
    return bool(suite.error or suite.results.keys() - {runner_of(executor).test})


def _caveats(ctx: Context, case: Case) -> Iterator[str]:
    assert case.replay
    repository, commit = ctx.repository(case.subject), case.subject.commit
    if unset := [f for f in case.replay.flags if not flag_variables(repository, commit, f)]:
        yield (
            f"The code names no environment variable for the flag {some(unset)}, "
            "so it was left as the service sets it."
        )
    if (inferred := case.replay.inferred) and inferred.parts:
        yield (
            f"The request was inferred, since the telemetry lacks {some(inferred.parts, 5)}. "
            "Production's own values may have been others that fail in the same way."
        )
    if case.subject.plan and case.subject.plan.action and not case.replay.is_given:
        yield "The plan is about another failure, so only its set-up was used here."
    if others := case.failures[1:]:
        yield f"Not replayed: {count(len(others), 'more error')} raised at the same place."
    if case.replay.expect.answer:
        yield (
            "Production's answer was not recorded. The replay of its caller failed as reported "
            "with such an answer, and was served with others."
        )
    elif not case.replay.expect.error and not case.slowdown:
        yield (
            f"There is no stack trace, so the failure is known only by {case.replay.expect}. "
            "Another fault could look the same."
        )


def _redacted(request: Action | None) -> Iterator[str]:
    """The parts of the request that hold a placeholder."""
    if not isinstance(request, Request):
        return
    body = request.body
    fields = body if isinstance(body, dict) else {}
    parts = {
        "a part of the URL": request.request,
        **{f"the header {name}": value for name, value in request.headers.items()},
        **{f"the field {name}": value for name, value in fields.items()},
        "a part of the body": None if fields else body,
    }
    yield from (name for name, value in parts.items() if PLACEHOLDER_PREFIX in json.dumps(value))
