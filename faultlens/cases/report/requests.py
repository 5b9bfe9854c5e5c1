"""A replay's request, what it was given and its test, in words."""

import json

from faultlens.cases.replay import FailingTest, Minimal, Replay
from faultlens.core.text import count
from faultlens.execution.plans.models import Seed, StandIn


def spell_request(minimal: Minimal) -> str:
    request = minimal.request
    flags = " ".join(f"{name}={value}" for name, value in minimal.flags.items())
    lines = [request.request + (f"  with {flags}" if flags else "")]
    lines += (f"{name}: {value}" for name, value in request.headers.items())
    if request.body is not None:
        body = request.body
        lines.append(body if isinstance(body, str) else json.dumps(body, ensure_ascii=False))
    return "\n".join(lines)


def spell_inferred(replay: Replay) -> str:
    lines = []
    for step in replay.before:
        if isinstance(step, StandIn):
            lines.append(f"{step.stand_in} answers {step.status} {json.dumps(step.body)}")
        elif isinstance(step, Seed):
            values = f" with {json.dumps(step.row)}" * bool(step.row)
            lines.append(f"{step.seed} has {count(step.rows, 'row')}{values}")
    return "\n".join(lines)


def spell_test(test: FailingTest) -> str:
    with_patch = {
        None: "",
        True: ", and passes with the patch",
        False: ", but it does not pass with the patch",
    }
    return f"`{test.path}` fails as reported{with_patch[test.passes_with_patch]}."
