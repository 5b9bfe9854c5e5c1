"""On inputs near the tests' own, the patch keeps what seemed always to hold. It only advises."""

import json
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

from pydantic import ValidationError

from faultlens.core.errors import CannotRunError
from faultlens.core.text import count, quoted, some
from faultlens.execution import exchange
from faultlens.execution.clone import Version
from faultlens.repair.verify.context import GateContext
from faultlens.repair.verify.errors import AdvisedError, InapplicableError
from faultlens.repair.verify.invariants import CallSample, mine
from faultlens.reproduce.test_outcomes import selection

_MOST_TESTS, _MOST_BYTES = 30, 8 << 20
_WATCH = (
    '\n__import__("faultlens_collector.sampling").sampling.watch(globals(), {!a}, {!a}, {!a})\n'
)


def properties(context: GateContext) -> str:
    functions = {
        change.path: names
        for change in context.code
        if change.path.endswith(".py") and change.new
        if (names := [symbol.name for symbol in change.symbols if symbol.is_function])
    }
    if not functions or context.case.replay:
        raise InapplicableError("they are mined only for Python functions that tests call")
    if not context.executor.workspace.sandbox.isolates:
        raise InapplicableError("code is called with made-up input only in a sandbox")
    pool = _from_telemetry(context)
    after = _sample(context, context.patched, functions, pool)
    real = defaultdict(list)
    for sample in (sample for sample in after if sample.near is None):
        real[sample.function].append(sample)
    mined = {name: mine([*calls, *_results(name, pool)]) for name, calls in real.items()}
    varied = [sample for sample in after if sample.near is not None and mined.get(sample.function)]
    if not varied:
        raise InapplicableError("too few calls with plain arguments were seen to infer any")
    doubts = [(s, i) for s in varied for i in mined[s.function] if i.holds(s) is False]
    # Input on which the old code breaks it too may simply be nonsense.
    before = (
        {s.key: s for s in _sample(context, context.executor.head, functions, pool)}
        if doubts
        else {}
    )
    for sample, invariant in doubts:
        if (old := before.get(sample.key)) and invariant.holds(old):
            raise AdvisedError(
                f"inferred: {invariant.wording}. With the patch {quoted(sample.wording)}, "
                f"and without it {quoted(old.wording)}"
            )
    names = [invariant.wording for invariants in mined.values() for invariant in invariants]
    return (
        f"on {count(len(varied), 'varied input')} it breaks nothing inferred that held without "
        f"it: {some(list(dict.fromkeys(names)))}"
    )


def _sample(
    context: GateContext,
    version: Version,
    functions: dict[str, list[str]],
    pool: dict[str, list[object]],
) -> list[CallSample]:
    clone, file = context.executor.clone, exchange.new_file(context.executor.workspace)
    tree, files = clone.tree(version.tree), {}
    for path, names in functions.items():
        source = tree.read(path) or b""
        used = {name: values for name, values in pool.items() if name.encode() in source}
        files[path] = source + _WATCH.format(names, str(file), used).encode()
    tests = selection(context.targets, context.reach.covering[:_MOST_TESTS])
    try:
        context.executor.run_with_short_timeout(clone.with_contents(version, files), tests, ())
    except CannotRunError as error:
        raise InapplicableError(f"the calls could not be watched: {error}") from None
    samples = []
    for line in exchange.take(file, _MOST_BYTES).splitlines():
        # A call that ran out of time may have left half a line.
        with suppress(ValidationError):
            samples.append(CallSample.model_validate_json(line))
    return samples


def _from_telemetry(context: GateContext) -> dict[str, list[object]]:
    """Values that passing spans and logs hold, by the last word of the attribute's name."""
    rows = context.ctx.store.warehouse.rows("passing_values", repo=context.case.subject.repo)
    return {row["name"]: list(map(json.loads, row["found"])) for row in rows}


def _results(function: str, pool: dict[str, list[object]]) -> Iterator[CallSample]:
    """An attribute that is named as the function is, is taken to hold its result."""
    for value in pool.get(function.rpartition(".")[2], ()):
        yield CallSample(function=function, type=type(value).__name__, value=value)
