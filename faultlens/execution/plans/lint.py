"""What a well-formed plan may still not do."""

import ipaddress
import re
from collections.abc import Iterator, Mapping

from faultlens.core.settings import is_pinned
from faultlens.execution.plans.models import (
    Check,
    Plan,
    Postgres,
    Request,
    Run,
    Start,
    Step,
    Tests,
    Wait,
    kind_of,
)

_HOSTS = re.compile(
    r"""
      ://(?:[^\s/'"]*@)?(\[[^\]]*\]|[^\s/:'"?\#;&|)]+)
    | (?<![\w.=-])(\d{1,3}(?:\.\d{1,3}){3})(?![\w.])
    | (?:--host(?:name)?[= ]|HOST(?:NAME)?=|\bhost=)['"]?([\w.-]+)
    """,
    re.VERBOSE,
)


def problems(plan: Plan) -> Iterator[str]:
    if plan.image and not is_pinned(plan.image):
        yield f"image: {plan.image} is not pinned; name it by digest, as NAME@sha256:..."
    yield from (f"variables: {problem}" for problem in _outside(_assignments(plan.variables)))
    for index, step in enumerate(plan.steps):
        found = [*_outside(_texts(step)), *_misplaced(plan, index), *_not_a_path(step)]
        yield from (f"step {index + 1} ({kind_of(step)}): {problem}" for problem in found)
    action, expect = plan.action, plan.expect
    if str(expect) and not action:
        yield "expect: the last step must then be a request, call, check or tests"
    elif (expect.status or expect.answer) and not isinstance(action, Request):
        yield "expect: only a request has a status or an answer"
    elif (expect.repeated or expect.slower_than_ms) and not isinstance(action, Request):
        yield "expect: only a request's spans and time are measured"
    elif isinstance(action, Tests) and (expect.log or expect.span):
        yield "expect: of tests, only an error can be expected"
    elif action and not isinstance(action, Tests) and not str(expect):
        yield "expect: state the error, status, log or span that shows the failure"


def _texts(step: Step) -> list[str]:
    """Those that say where to connect. A request's body and headers are only data."""
    match step:
        case Run(run=command) | Check(check=command) | Tests(command=str(command)):
            return [command]
        case Start():
            return [step.start, *_assignments(step.variables)]
    return []


def _assignments(variables: Mapping[str, str]) -> list[str]:
    return [f"{name}={value}" for name, value in variables.items()]


def _outside(texts: list[str]) -> Iterator[str]:
    hosts = (match[match.lastindex or 0] for text in texts for match in _HOSTS.finditer(text))
    for host in dict.fromkeys(hosts):
        if not _is_local(host):
            yield f"{host} is an outside address; a plan reaches only what it starts itself"


def _is_local(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host.strip("[]"))
    except ValueError:
        return host.lower() == "localhost" or host in ("$PGHOST", "${PGHOST}")
    return address.is_loopback or address.is_unspecified


def _not_a_path(step: Step) -> Iterator[str]:
    if isinstance(step, Request) and not step.target.startswith("/"):
        yield (
            f"{step.target} is an outside address or no path; "
            "give only the path, and it goes to the service that the plan starts"
        )
    awaited = step.wait if isinstance(step, Wait) else None
    if isinstance(awaited, str) and not re.fullmatch(r"port|/[!-~]*", awaited):
        yield f"cannot wait for {awaited}; give `port`, a path, or `output: TEXT`"


def _misplaced(plan: Plan, index: int) -> Iterator[str]:
    step, before = plan.steps[index], plan.steps[:index]
    if isinstance(step, Wait | Request) and not any(isinstance(s, Start) for s in before):
        yield "no service has been started; put a `start` step before it"
    if isinstance(step, Tests) and index < len(plan.steps) - 1:
        yield "it must be the last step"
    if isinstance(step, Postgres) and any(isinstance(s, Postgres) for s in before):
        yield "a plan has one server; make more databases with `run: createdb NAME`"
