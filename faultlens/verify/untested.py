"""What the runs of a verification leave open."""

from collections.abc import Iterator

from faultlens.verify.trial import Trial
from faultlens.wording import count, some

# For a gate that had nothing to work on.
_WITHOUT = {
    "no_cheating": "It was not read for signs of cheating",
    "builds": "It was not built",
    "checks": "No tool of the project's read it",
    "coverage": "It is not known whether the tests run all that it changes",
    "performance": "Its speed was not measured",
}


def untested(trial: Trial) -> Iterator[str]:
    yield from trial.gaps
    yield from _of_tests(trial)
    for gate in trial.gates:
        if gate.status == "not_run" and gate.name in _WITHOUT:
            yield f"{_WITHOUT[gate.name]}: {gate.detail.removesuffix('.')}."
    bench = trial.bench
    if runtime := bench.run(trial.patched, None).runtime:
        offline = ", with no network" * bench.workspace.sandbox.isolates
        yield f"It ran only on {runtime} on this machine{offline}."


def _of_tests(trial: Trial) -> Iterator[str]:
    after = trial.bench.run(trial.patched, None)
    if any(change.function_lines for change in trial.code) and not trial.reach.covering:
        yield "No test that passed before is known to run the changed code."
    if skipped := after.having("skipped"):
        yield f"{count(len(skipped), 'test')} skipped: {some(skipped)}."
    if failing := [test for test, result in after.results.items() if result.failed]:
        yield f"{count(len(failing), 'test')} failing with and without it: {some(failing)}."
