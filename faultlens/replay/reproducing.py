"""Gives an error from production a test to be judged by: the replay of its request."""

import json
from collections.abc import Iterator

from faultlens.cases.model import Case, Reproduction
from faultlens.cases.repair import Repair
from faultlens.cases.verification import Gate, Verification
from faultlens.errors import CannotRunError
from faultlens.execution.bench import Bench
from faultlens.execution.variables import flag_variables
from faultlens.patch.removals import removes_route
from faultlens.patch.revert import CAVEAT
from faultlens.plans.model import Action, Request
from faultlens.redaction.redactor import PLACEHOLDER_PREFIX
from faultlens.replay.planning import derive
from faultlens.replay.runner import ReplayRunner, name_of
from faultlens.reproduce.rerun import reproduce
from faultlens.wording import count, some
from faultlens.workbench import Workbench

_REVERT = "This is a revert, not a fix of intent. What the change was meant to do may be lost."
_NO_TESTS = "the project has no tests of its own, so nothing shows what else a patch breaks"


def with_replay(workbench: Workbench, case: Case) -> Case:
    """Any other case is returned as it is. Raises `CannotRunError` with what is lacking."""
    if case.tests or not case.failures:
        return case
    replay, lacks = derive(workbench, case)
    if lacks or not replay:
        raise CannotRunError(". Also, ".join(lacks))
    test = workbench.store.redactor.text(name_of(replay.action))
    failures = [case.failures[0].model_copy(update={"test": test}), *case.failures[1:]]
    return case.model_copy(update={"replay": replay, "failures": failures})


def reproduce_replay(workbench: Workbench, case: Case) -> tuple[Case, Reproduction]:
    """The case comes back with its replay, unsaved."""
    try:
        workbench.progress.doing("Replaying the request")
        case = with_replay(workbench, case)
        bench = workbench.bench_for(case)
        runner = runner_of(bench)
        bench.run(bench.head, {runner.test: "test"})
        if (first := runner.judged[bench.head.tree]).finding == "not_run":
            raise CannotRunError(str(first))
    except CannotRunError as error:
        return case, Reproduction(outcome="inconclusive", reason=str(error))

    found = reproduce(workbench, case)
    reason, notes = found.reason, [*found.notes, *_caveats(workbench, case)]
    if found.outcome != "inconclusive" and not _has_tests(bench):
        notes.append(f"{_NO_TESTS.capitalize()}.")
    if first.finding != "passed":
        notes += (f"PostgreSQL logged: {error}" for error in dict.fromkeys(first.database_errors))
    if found.outcome == "not_reproduced":
        if first.finding == "passed":
            reason += f" ({first.ending})"
        if removed := list(_redacted(runner.plan.action)):
            reason += (
                f". Redaction removed {some(removed)}, which the failure may need: put working "
                "values in the plan that `faultlens plan show` prints, and give that as --plan"
            )
        notes.append("The service had only the data and the other services that its plan gives it.")
    # No other test ran where this failed.
    ledger = [entry for entry in found.ledger if not entry.hypothesis.startswith("Another test")]
    return case, found.model_copy(update={"reason": reason, "notes": notes, "ledger": ledger})


def for_a_request(repair: Repair) -> Repair:
    """A test can be outdated by a deliberate change. A server error cannot."""
    candidates = [
        patch.model_copy(update={"caveat": _REVERT}) if patch.caveat == CAVEAT else patch
        for patch in repair.candidates
    ]
    return repair.model_copy(update={"candidates": candidates})


def in_plain_words(
    workbench: Workbench, case: Case, verification: Verification, diff: bytes
) -> Verification:
    """Adds what the gates cannot know: the answer with the patch, and that there is no suite."""
    passed = {gate.name for gate in verification.gates if gate.status == "passed"}
    if not case.replay or "passes_after" not in passed:
        return verification
    bench = workbench.bench_for(case)
    answer = runner_of(bench).judged[bench.clone.with_patch(bench.head, diff).tree]
    action = case.replay.action
    line = action.request if isinstance(action, Request) else None
    if line and removes_route(diff.decode(errors="replace"), line, answer.status):
        return _as_no_fix(verification, answer.ending)
    gates = []
    for gate in verification.gates:
        detail = gate.detail
        if gate.name == "passes_after":
            detail += f" ({answer.ending})"
        # Another package's tests may have run, each under a command of its own.
        is_alone = gate.name == "full_suite" and gate.name in passed and "; under " not in detail
        if is_alone and not _has_tests(bench):
            detail = f"only the replay ran: {_NO_TESTS}"
        gates.append(gate.model_copy(update={"detail": detail}))
    return verification.model_copy(update={"gates": gates})


def _as_no_fix(verification: Verification, ending: str) -> Verification:
    at = [gate.name for gate in verification.gates].index("passes_after")
    detail = f"the error is gone only because the request is no longer served ({ending})"
    gates = [
        *verification.gates[:at],
        Gate(name="passes_after", status="failed", detail=detail),
        *(
            Gate(name=gate.name, status="not_run", detail=Gate.NOT_REACHED)
            for gate in verification.gates[at + 1 :]
        ),
    ]
    return Verification(passed=False, outcome="rejected", gates=gates)


def runner_of(bench: Bench) -> ReplayRunner:
    assert isinstance(bench.runner, ReplayRunner)
    return bench.runner


def _has_tests(bench: Bench) -> bool:
    suite = bench.run(bench.head, None)
    return bool(suite.trouble or suite.results.keys() - {runner_of(bench).test})


def _caveats(workbench: Workbench, case: Case) -> Iterator[str]:
    assert case.replay
    repository, commit = workbench.repository(case.subject), case.subject.commit
    if unset := [f for f in case.replay.flags if not flag_variables(repository, commit, f)]:
        yield (
            f"The code names no environment variable for the flag {some(unset)}, "
            "so it was left as the service sets it."
        )
    if case.subject.plan and case.subject.plan.action and not case.replay.is_given:
        yield "The plan is about another failure, so only its set-up was used here."
    if others := case.failures[1:]:
        yield f"Not replayed: {count(len(others), 'more error')} raised at the same place."
    if not case.replay.expect.error:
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
