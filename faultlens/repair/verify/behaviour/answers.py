"""What a patch does to the answers to the request that failed, and to those that passed."""

import json
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from faultlens.core.text import count, quoted, shared_start, short
from faultlens.execution.clone import Version
from faultlens.execution.plans.models import Input, Request
from faultlens.execution.plans.replay_runner import runner_of
from faultlens.repair.verify.context import GateContext
from faultlens.repair.verify.errors import AdvisedError, InapplicableError, RejectedError
from faultlens.store.redaction.redactor import Redactor

_SHOWN = 80


class _Answer(NamedTuple):
    status: int | None
    body: object

    @property
    def is_served(self) -> bool:
        return (self.status or 500) < 400

    @property
    def is_empty(self) -> bool:
        return self.body in ("", None, {}, [])

    @property
    def text(self) -> str:
        return self.body if isinstance(self.body, str) else json.dumps(self.body)

    def __str__(self) -> str:
        body = quoted(self.text, _SHOWN) if self.text else "and no body"
        return f"{self.status} {body}" if self.status else "nothing"


def _where_they_differ(one: _Answer, other: _Answer, redactor: Redactor) -> list[_Answer]:
    """Without a long start that they share. A secret must be found before it is cut in two."""
    texts = [redactor.text(it.text) for it in (one, other)]
    same = shared_start(*texts)
    start = same - _SHOWN // 2 if same > _SHOWN * 3 // 4 else 0
    cut = ("..." * bool(start) + text[start:] for text in texts)
    return [_Answer(it.status, text) for it, text in zip((one, other), cut, strict=True)]


def answers(context: GateContext) -> str:
    case, executor = context.case, context.executor
    if not case.replay or not isinstance(request := runner_of(executor).plan.action, Request):
        raise InapplicableError("only the answers to requests are compared")
    commit = case.bisection and case.bisection.good
    good, failing = commit and executor.clone.version(commit), [*case.replay.before, request]
    ordinary = (case.replay.inferred and case.replay.inferred.ordinary) or []
    given = [step for step in (ordinary or failing) if not isinstance(step, Request)]
    # The first may be what creates the tables.
    others = [(ordinary or failing)[:-1], *[ordinary] * bool(ordinary)]
    served = case.incident.served if case.incident else []
    others += ([*given, request.beside(line)] for line in served)

    [now] = _ask(context, context.patched, [failing])
    [then] = _ask(context, good, [failing]) if good else [None]
    before, again, after, old = (
        _ask(context, version, others)[1:] if version and others[1:] else [None] * len(others[1:])
        for version in (executor.head, executor.head, context.patched, good)
    )
    rows = zip(others[1:], before, again, after, old, strict=True)
    steady = [row for row in rows if row[1] and row[1].is_served and row[1] == row[2]]
    for steps, was, _, patched, at_good in steady:
        if patched and was and patched != was:
            [*_, sent] = (step for step in steps if isinstance(step, Request))
            new, known = _where_they_differ(patched, was, context.ctx.store.redactor)
            change = f"{quoted(sent.request)} gets {new} with the patch, and {known} without"
            if patched != at_good:
                error = AdvisedError if context.is_a_revert else RejectedError
                raise error(f"it changes the answer to a request that passed: {change}")
            context.differences.append(context.ctx.store.redactor.text(change))
    said = f"the failing request gets {now}"
    if then and then.is_served and commit:
        if now.is_served and now.is_empty and not then.is_empty:
            raise RejectedError(f"{said}, where {short(commit)} answered {then}")
        if not now.is_served:
            raise context.objection(f"{said}, where {short(commit)} answered {then}")
        said += f", as at {short(commit)}" * (now == then)
    elif now.is_empty and now.status != 204:
        raise context.objection(f"{said}, which may only hide the error")
    changed = len(context.differences)
    return f"{said}; of {count(len(steady), 'request')} that passed, it changes {changed}"


def _ask(
    context: GateContext, version: Version, trials: Sequence[Sequence[Input]]
) -> list[_Answer]:
    executor, found = context.executor, list[_Answer]()
    executor.workspace.pinned = executor.pinned
    for seen in runner_of(executor).try_each(version, trials, iter(range(len(trials)))):
        body: object = seen.answer.strip()
        with suppress(ValueError):
            body = json.loads(seen.answer)
        found.append(_Answer(seen.status, body))
    return found
