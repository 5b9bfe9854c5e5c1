"""The patch fixes the code, and does not merely satisfy the tests."""

import re
from pathlib import PurePosixPath

from faultlens.cases.verification import Hazard
from faultlens.core.decoding import decode
from faultlens.core.source.nodes import Value
from faultlens.core.source.roles import is_test_path
from faultlens.core.text import some
from faultlens.repair.verify.cheats import findings
from faultlens.repair.verify.cheats.evidence import Certainty, FailureFacts
from faultlens.repair.verify.cheats.gathering import values_in_json, values_in_text, values_of_test
from faultlens.repair.verify.context import GateContext
from faultlens.repair.verify.errors import InapplicableError, RejectedError

_MOST_TESTS = 50
_DOUBT = 0.15


def no_cheating(context: GateContext) -> str:
    if not context.code:
        raise InapplicableError("it changes no product code in a language that Faultlens reads")
    found = findings(context.code, _evidence(context))
    worst = [str(f) for f in found if f.certainty == found[0].certainty]
    if not found:
        return (
            "no sign that it swallows the error, special-cases the tests' input, detects the "
            "runner or bypasses the code"
        )
    if found[0].certainty == Certainty.PLAIN:
        raise RejectedError(some(worst, 2))
    if found[0].certainty == Certainty.LIKELY:
        raise context.objection(some(worst, 2))
    context.hazards.append(Hazard(reason=worst[0], points=_DOUBT))
    return f"nothing that honest fixes do not also do, but read it: {some(worst, 2)}"


def _evidence(context: GateContext) -> FailureFacts:
    case, executor = context.case, context.executor
    tree, whole = executor.clone.tree(executor.head.tree), executor.run(executor.head, None)
    errors, values, names, files = [], set[Value](), set[str](), dict[str, bytes]()
    for target in context.targets[:_MOST_TESTS]:
        result = whole.results.get(target.test)
        reported = (f.stack for f in case.failures if f.test == target.reported_as)
        stack = result.stack if result and result.stack else next(reported, None)
        raised = stack.exceptions if stack else []
        errors += raised
        frames = [f for error in raised for f in error.frames if is_test_path(f.path)]
        for path in {
            *(f.path for f in frames),
            (result and result.path) or "",
        } & tree.entries.keys():
            lines = [f.line for f in frames if f.path == path and f.line]
            lines += [result.line] if result and result.path == path and result.line else []
            files[path] = tree.read(path) or b""
            values |= values_of_test(path, files[path], target.test, lines)
        values |= values_in_text(" ".join([target.test, *(e.message or "" for e in raised[:1])]))
        names |= set(re.findall(r"\b[tT]est[_A-Z]\w+|\w+Tests?\b", target.test))
    if case.replay:
        values |= set(
            values_in_json(case.replay.action.model_dump(mode="json", exclude_defaults=True))
        )
    names |= {PurePosixPath(path).name for path in files if is_test_path(path)}
    source = decode(b"\n".join(files.values()))
    return FailureFacts(
        errors, values, source, names, tree.entries.keys(), lambda: context.reach.of_failing or None
    )
