"""Some test runs every statement that the patch writes, and the tests reach as much as before."""

from collections.abc import Iterable, Iterator

from faultlens.core.source.nodes import descendants
from faultlens.core.source.statements import statements
from faultlens.core.source.symbols import outline
from faultlens.core.text import count, some
from faultlens.repair.verify.changes import ChangedFile
from faultlens.repair.verify.context import GateContext
from faultlens.repair.verify.errors import InapplicableError
from faultlens.repair.verify.gates.regression_test import added_tests
from faultlens.repair.verify.reach import Lines, lines_run

# Of other kinds, such as `else` or a declaration, some runtimes leave no trace though they run.
_TRACEABLE = {
    f"{kind}_statement"
    for kind in (
        "expression", "assignment", "inc", "dec", "return", "raise", "throw", "assert", "delete",
        "if", "for", "for_in", "enhanced_for", "while", "with", "defer", "go",
    )
}  # fmt: skip
_LOOPS = ("for_statement", "for_in_statement", "enhanced_for_statement", "while_statement")


def coverage(context: GateContext) -> str:
    if not context.code:
        raise InapplicableError("it changes no product code in a language that Faultlens reads")
    if not any(change.function_lines or any(_statements(change)) for change in context.code):
        raise InapplicableError("it changes no function, and what runs on loading is not traced")
    reach, executor = context.reach, context.executor
    if context.case.replay or not any(change.path in reach.of_failing for change in context.code):
        raise InapplicableError("the failing tests' way through the changed files cannot be traced")
    results = list(reach.after.results.values())
    if added := added_tests(context):
        results += executor.run(context.patched, added, trace=True).results.values()
    ran = lines_run(results)
    if reach.is_partial and (_unrun(context.code, ran) or _idle_loops(context.code, ran)):
        results += executor.run(context.patched, None, trace=True).results.values()
    ran = lines_run(results)
    if unrun := _unrun(context.code, ran):
        raise context.objection_to_invention(f"no test runs what it writes at {some(unrun, 5)}")
    if idle := _idle_loops(context.code, ran):
        raise context.objection_to_invention(
            f"no test enters the loop that it writes at {some(idle, 5)}"
        )
    if lost := _lost(context, ran):
        raise context.objection(
            f"passing tests ran these lines, and now none does: {some(lost, 5)}"
        )
    _note_the_forsaken(context, ran)
    written = sum(1 for change in context.code for _ in _statements(change))
    runs = f"the tests run the {count(written, 'statement')} that it writes" if written else ""
    return (
        f"{runs or 'it writes no new statement'}, and coverage of the changed files does not drop"
    )


def _statements(change: ChangedFile) -> Iterator[range]:
    """Those within functions that the patch writes, each with all its lines."""
    code, symbols = statements(change.path, change.new), outline(change.path, change.new)
    for statement in dict.fromkeys(filter(None, map(code.get, change.written))):
        symbol = symbols.at(statement.first_line)
        if symbol and symbol.is_function and statement.kind in _TRACEABLE:
            yield range(statement.first_line, statement.last_line + 1)


def _unrun(code: Iterable[ChangedFile], ran: Lines) -> list[str]:
    return [
        f"{change.path}:{lines[0]}"
        for change in code
        for lines in _statements(change)
        if ran.get(change.path, set()).isdisjoint(lines)
    ]


def _idle_loops(code: Iterable[ChangedFile], ran: Lines) -> list[str]:
    """To loop over nothing skips the work, and changes only a line that does run."""
    return [
        change.place(loop)
        for change in code
        for loop in descendants(change.after, *_LOOPS)
        if (header := loop.start_point[0] + 1) in change.written
        and (body := range(header + 1, loop.end_point[0] + 2))
        and ran.get(change.path, set()).isdisjoint(body)
    ]


def _lost(context: GateContext, ran: Lines) -> list[str]:
    """Empty unless more lines fall out of the tests' reach than come into it."""
    reach = context.reach
    if not _balance(context, reach.before, ran):
        return []
    # The stored lines may be another tracer's, or owe something to the tests that ran in between.
    again = context.executor.run(context.executor.head, reach.selection, trace=True)
    alike = {test: lines_run([result]) for test, result in again.results.items()}
    return _balance(context, reach.before | alike, ran)


def _balance(context: GateContext, before: dict[str, Lines], ran: Lines) -> list[str]:
    retraced = {test for test, result in context.reach.after.results.items() if result.lines}
    lost, gained = [], 0
    for change in context.code:
        passing = _statements_run(change, before, retraced.intersection(context.reach.covering))
        others = _statements_run(change, before, before.keys() - retraced)
        now = _now_run(change, ran)
        gained += len(now - _statements_run(change, before, before))
        lost += _places(change, passing - others - now)
    return lost if len(lost) > gained else []


def _note_the_forsaken(context: GateContext, ran: Lines) -> None:
    """A right guard does this too, where only the failing tests got as far as the fault."""
    before = context.reach.before
    retraced = {test for test, result in context.reach.after.results.items() if result.lines}
    for change in context.code:
        then = _statements_run(change, before, retraced & before.keys())
        then -= _statements_run(change, before, before.keys() - retraced)
        if places := _places(change, (then & change.function_lines) - _now_run(change, ran)):
            context.gaps.append(f"With the patch no test runs {some(places)} any more.")


def _statements_run(
    change: ChangedFile, before: dict[str, Lines], tests: Iterable[str]
) -> set[int]:
    """Each by its first line in the old file."""
    code = statements(change.path, change.old)
    lines = {line for test in tests for line in before.get(test, {}).get(change.path, ())}
    return {code[n].first_line for n in lines if n in code and code[n].kind in _TRACEABLE}


def _now_run(change: ChangedFile, ran: Lines) -> set[int]:
    code = statements(change.path, change.new)
    lines = (n for n in ran.get(change.path, ()) if n in code and code[n].kind in _TRACEABLE)
    firsts = {code[line].first_line for line in lines}
    return {old for old, new in change.kept.items() if new in firsts}


def _places(change: ChangedFile, old_lines: set[int]) -> list[str]:
    """Of those that stay. What the breaking change brought, a revert may well leave idle."""
    staying = (line for line in sorted(old_lines) if line in change.kept and change.was_good(line))
    return [f"{change.path}:{change.kept[line]}" for line in staying]
