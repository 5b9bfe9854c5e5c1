"""What the runs of a verification leave open."""

from collections.abc import Iterator

from faultlens.core.text import count, some
from faultlens.repair.verify.context import GateContext

# For a gate that had nothing to work on.
_WITHOUT = {
    "no_cheating": "It was not read for signs of cheating",
    "builds": "It was not built",
    "checks": "No tool of the project's read it",
    "coverage": "It is not known whether the tests run all that it changes",
    "behaviour": "What else it changes is not known",
    "performance": "Its speed was not measured",
}


def untested(context: GateContext) -> Iterator[str]:
    yield from context.gaps
    yield from _of_tests(context)
    for gate in context.gates:
        if gate.status == "not_run" and gate.name in _WITHOUT:
            yield f"{_WITHOUT[gate.name]}: {gate.detail.removesuffix('.')}."
    executor = context.executor
    if runtime := executor.run(context.patched, None).runtime:
        offline = ", with no network" * executor.workspace.sandbox.isolates
        yield f"It ran only on {runtime} on this machine{offline}."


def _of_tests(context: GateContext) -> Iterator[str]:
    after = context.executor.run(context.patched, None)
    if any(change.function_lines for change in context.code) and not context.reach.covering:
        yield "No test that passed before is known to run the changed code."
    if skipped := after.having("skipped"):
        yield f"{count(len(skipped), 'test')} skipped: {some(skipped)}."
    if failing := [test for test, result in after.results.items() if result.failed]:
        yield f"{count(len(failing), 'test')} failing with and without it: {some(failing)}."
