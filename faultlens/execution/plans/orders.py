"""From a plan's steps to the driver's orders."""

import json
import re
import shlex
from pathlib import Path
from typing import Any

from faultlens.execution.plans.models import (
    Call,
    Expect,
    Plan,
    Postgres,
    Request,
    Start,
    Step,
    kind_of,
)
from faultlens.execution.plans.tools import StepTools, is_for_node
from faultlens.execution.plans.wire import on_the_wire

# The longest wait, after an answer, for the service to log or export what is expected.
_LINGER_S = {"failed": 3, "served": 0.5}
# Of the last request where its spans are counted. As text they can be waited for.
TRACE_ID, PARENT_ID = b"faultlens-replay", b"replayed"

_PYTHON_CALL = """\
import asyncio, json, pkgutil, sys
result = pkgutil.resolve_name(sys.argv[1])(*json.loads(sys.argv[2]))
if asyncio.iscoroutine(result): asyncio.run(result)"""
_NODE_CALL = """\
const [file, name] = process.argv[1].split(":");
import(require("node:url").pathToFileURL(file))
  .then((module) => (module[name] ?? module.default[name])(...JSON.parse(process.argv[2])))
  .then(() => process.exit(0));"""


def order_for(step: Step, tools: StepTools, exchange: Path) -> dict[str, Any]:
    order = {"kind": kind_of(step), **step.model_dump()}
    match step:
        case Postgres():
            order["template"] = str(exchange / "postgres")
        case Start():
            order["for_spans"] = tools.for_spans
        case Request():
            sent = on_the_wire(step)
            order |= {**sent.model_dump(), "method": sent.method, "target": sent.target}
        case Call():
            program = ["node", "-e", _NODE_CALL]
            if tools.python and not is_for_node(step):
                program = [tools.python.executable.name, "-c", _PYTHON_CALL]
            command = shlex.join([*program, step.call, json.dumps(step.arguments)])
            order |= {"kind": "check", "check": command}
    return order


def with_known_trace(plan: Plan) -> Plan:
    """So that the spans of an earlier request, which may come late, are not counted."""
    if not plan.expect.repeated or not isinstance(request := plan.action, Request):
        return plan
    headers = request.headers | {"traceparent": f"00-{TRACE_ID.hex()}-{PARENT_ID.hex()}-01"}
    return plan.ending_in(request.model_copy(update={"headers": headers}), plan.expect)


def watch_for(expect: Expect) -> dict[str, Any]:
    """Words whose arrival ends the wait. They only save time: the judging is done outside."""
    texts = (expect.error and (expect.error.type or expect.error.message), expect.log, expect.span)
    words = (re.findall(r"[A-Za-z]+", text.partition("[REDACTED")[0]) for text in texts if text)
    if expect.repeated:
        linger_s = dict.fromkeys(_LINGER_S, _LINGER_S["failed"])
        return {"awaited": [PARENT_ID.decode()], "linger_s": linger_s, "spans": True}
    needs_an_error = expect.status and expect.status >= 500
    return {
        "awaited": [max(found, key=len) for found in words if found],
        "linger_s": _LINGER_S | ({"served": 0} if needs_an_error else {}),
        "spans": bool(expect.span),
    }
