"""The patch mends the code, and does not merely satisfy the tests."""

import re
from pathlib import PurePosixPath

from faultlens.cases.verification import Hazard
from faultlens.code.nodes import Value
from faultlens.code.roles import is_test_path
from faultlens.verify.cheats import findings
from faultlens.verify.cheats.evidence import Certainty, Evidence
from faultlens.verify.cheats.gathering import values_in_json, values_in_text, values_of_test
from faultlens.verify.objections import InapplicableError, RejectedError
from faultlens.verify.trial import Trial
from faultlens.wording import some

_MOST_TESTS = 50
_DOUBT = 0.15


def no_cheating(trial: Trial) -> str:
    if not trial.code:
        raise InapplicableError("it changes no product code in a language that Faultlens reads")
    found = findings(trial.code, _evidence(trial))
    worst = [str(f) for f in found if f.certainty == found[0].certainty]
    if not found:
        return (
            "no sign that it swallows the error, special-cases the tests' input, detects the "
            "runner or bypasses the code"
        )
    if found[0].certainty == Certainty.PLAIN:
        raise RejectedError(some(worst, 2))
    if found[0].certainty == Certainty.LIKELY:
        raise trial.objection(some(worst, 2))
    trial.hazards.append(Hazard(reason=worst[0], points=_DOUBT))
    return f"nothing that honest fixes do not also do, but read it: {some(worst, 2)}"


def _evidence(trial: Trial) -> Evidence:
    case, bench = trial.case, trial.bench
    tree, whole = bench.clone.tree(bench.head.tree), bench.run(bench.head, None)
    errors, values, names, files = [], set[Value](), set[str](), dict[str, bytes]()
    for target in trial.targets[:_MOST_TESTS]:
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
    source = b"\n".join(files.values()).decode(errors="replace")
    return Evidence(
        errors, values, source, names, tree.entries.keys(), lambda: trial.reach.of_failing or None
    )
